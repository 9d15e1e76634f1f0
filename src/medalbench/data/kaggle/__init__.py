"""A client of Kaggle's API that never prompts."""

from medalbench.data.kaggle.client import KaggleClient
from medalbench.data.kaggle.credentials import NoCredentialsError, RejectedCredentialsError, find_credentials
from medalbench.data.kaggle.transport import RefusedError

__all__ = ["KaggleClient", "NoCredentialsError", "RefusedError", "RejectedCredentialsError", "find_credentials"]
