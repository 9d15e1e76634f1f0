from .api.data import list_competitions as list_competitions
from .api.data import prepare as prepare
from .api.environment import Environment as Environment
from .api.grading import Grader as Grader
from .api.grading import grade as grade
from .api.grading import validate as validate
from .api.runs import dry_run as dry_run
from .api.runs import load_run as load_run
from .api.runs import report as report
from .api.runs import resume as resume
from .api.runs import run as run
from .api.sweeps import sweep as sweep
from .api.tools import tools_for as tools_for
from .core.errors import MedalbenchError as MedalbenchError
from .core.records import Grade as Grade
from .core.records import Verdict as Verdict
from .results.report import Report as Report
from .runner.config import RunConfig as RunConfig
from .store.reader import Run as Run

__version__: str
