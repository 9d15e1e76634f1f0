"""From a submission and the answers to a Grade."""

from medalbench.grading.grader import Grader
from medalbench.grading.reward import reward_of

__all__ = ["Grader", "reward_of"]
