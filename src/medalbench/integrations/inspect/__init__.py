"""Inspect imports this through our entry point, which registers the task, the sandbox, the tool and the scorer."""

from medalbench.integrations.inspect.sandbox import EpisodeSandbox
from medalbench.integrations.inspect.task import medals, mle_bench, validate_submission

__all__ = ["EpisodeSandbox", "medals", "mle_bench", "validate_submission"]
