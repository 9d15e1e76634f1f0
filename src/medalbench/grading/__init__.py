"""From a submission and the answers to a Grade."""

from medalbench.grading.grader import Grader

__all__ = ["Grader"]
