"""What a third party's sandbox or executor is built from. See docs/plugins.md."""

from medalbench.episode.spec import Limits, Placement
from medalbench.runner.executors.protocol import Executor, Job, JobEnd
from medalbench.runner.executors.worker import job_command
from medalbench.sandboxes.bubblewrap import Bubblewrap
from medalbench.sandboxes.protocol import ExecResult, Exit, Handle, Load, Request, Sandbox, SandboxError

__all__ = [
    "Bubblewrap",
    "ExecResult",
    "Executor",
    "Exit",
    "Handle",
    "Job",
    "JobEnd",
    "Limits",
    "Load",
    "Placement",
    "Request",
    "Sandbox",
    "SandboxError",
    "job_command",
]
