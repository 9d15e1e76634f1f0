"""The names that a competition written in Python needs. See docs/own-competitions.md."""

from medalbench.authoring.medals import Medals
from medalbench.authoring.scripted import Competition
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.submissions.kinds import ClassName, Number, Text

__all__ = ["ClassName", "Competition", "Context", "Medals", "Metric", "Number", "Text"]
