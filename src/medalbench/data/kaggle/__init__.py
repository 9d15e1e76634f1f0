"""A client of Kaggle's API that never prompts."""

from medalbench.data.kaggle.client import KaggleClient, Notebook, RulesNotAcceptedError
from medalbench.data.kaggle.credentials import NoCredentialsError, RejectedCredentialsError, find_credentials

__all__ = [
    "KaggleClient",
    "NoCredentialsError",
    "Notebook",
    "RejectedCredentialsError",
    "RulesNotAcceptedError",
    "find_credentials",
]
