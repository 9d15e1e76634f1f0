"""A client of Kaggle's API that never prompts."""

from medalbench.data.kaggle.client import CompetitionDetails, KaggleClient, Notebook, RulesNotAcceptedError
from medalbench.data.kaggle.credentials import NoCredentialsError, RejectedCredentialsError, find_credentials
from medalbench.data.kaggle.transport import QuotaError, RefusedError

__all__ = [
    "CompetitionDetails",
    "KaggleClient",
    "NoCredentialsError",
    "Notebook",
    "QuotaError",
    "RefusedError",
    "RejectedCredentialsError",
    "RulesNotAcceptedError",
    "find_credentials",
]
