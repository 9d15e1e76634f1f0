"""Runs AIDE's tree search on the attempt's task, and keeps the submission of its best node."""

import contextlib
import itertools
import os
import random
import sys
import warnings
from typing import Any

import aide_backend
import attempt
import chat
import processes
from aide import backend
from aide.agent import Agent
from aide.interpreter import ExecutionResult
from aide.journal import Journal
from aide.utils import config, data_preview
from omegaconf import OmegaConf

_MAX_OUTPUT = 100_000
_MAX_PREVIEW = 12_000
_MAX_PREVIEWED_FILES = 200
_NOTE = "Here the data is in ./input, and each script writes ./working/submission.csv. The best one is handed in."


class Search:
    def __init__(self, cfg: Any) -> None:
        self.cfg = cfg
        self.briefing = f"{attempt.briefing()}\n\n{_NOTE}"
        self.journal = Journal()
        self.agent = Agent(self.briefing, cfg, self.journal)
        preview = self.preview() if cfg.agent.data_preview else ""
        self.agent.update_data_preview = lambda: setattr(self.agent, "data_preview", preview)
        self.written = cfg.workspace_dir / "working" / "submission.csv"
        self.kept = attempt.HOME / ".best-submission.csv"

    def run(self) -> None:
        while len(self.journal) < attempt.step_limit() and processes.usable_seconds() > 0:
            self.agent.task_desc = f"{self.briefing}\n\n{attempt.what_is_left(len(self.journal))}"
            self.agent.step(exec_callback=self.execute)
            node = self.journal[-1]
            if node is self.journal.get_best_node():
                self.keep(node.code)
            self.hand_in()
            print(f"Step {node.step + 1} ({node.stage_name}): {'buggy' if node.is_buggy else node.metric}")
            print(f"{node.plan}\n{node.term_out}\n{node.analysis}\n")
            config.save_run(self.cfg, self.journal)

    def execute(self, code: str, _reset_session: bool) -> Any:
        """Run a node in the sandbox's Python. One that leaves no valid submission is buggy."""
        script = attempt.CODE / f"node_{len(self.journal) + 1:04}.py"
        script.write_text(code, encoding="utf-8", errors="replace")
        self.written.parent.mkdir(exist_ok=True)
        self.written.unlink(missing_ok=True)
        before = attempt.submission_stamp()
        done = processes.run(["python3", "-u", str(script)], self.cfg.workspace_dir, self.cfg.exec.timeout, _MAX_OUTPUT)
        # The rules in the prompt name the submission's final path, and some scripts follow them.
        if not self.written.exists() and attempt.submission_stamp() not in (before, None):
            attempt.copy_whole(attempt.SUBMISSION, self.written)
        valid, verdict = attempt.validate(self.written)
        if valid and not self.kept.exists():
            self.keep(code)
        self.hand_in()
        failure = "TimeoutError" if done.status is None else "Exception" if done.status else None
        ending = "Stopped for time" if done.status is None else "Ended"
        output = [done.output, f"\n{ending} after {attempt.duration(done.seconds)}. {verdict}"]
        return ExecutionResult(output, done.seconds, failure or (None if valid else "InvalidSubmission"))

    def keep(self, code: str) -> None:
        attempt.copy_whole(self.written, self.kept)
        (attempt.CODE / "solution.py").write_text(code, encoding="utf-8", errors="replace")

    def hand_in(self) -> None:
        if self.kept.exists():
            attempt.copy_whole(self.kept, attempt.SUBMISSION)

    def preview(self) -> str:
        """AIDE reads every table whole, and fails on JSON lines and on text that is not UTF-8."""
        workspace = self.cfg.workspace_dir
        files = (name for _, _, names in os.walk(workspace, followlinks=True) for name in names)
        tables = (name for name in files if name.endswith((".csv", ".json", ".txt")))
        few = len(list(itertools.islice(tables, _MAX_PREVIEWED_FILES))) < _MAX_PREVIEWED_FILES
        for details in (True, False) if few else (False,):
            with contextlib.suppress(ValueError, MemoryError):
                return attempt.clip(data_preview.generate(workspace, include_file_details=details), _MAX_PREVIEW)
        return attempt.clip("\n".join(f"input/{path.name}" for path in sorted(attempt.DATA.iterdir())), _MAX_PREVIEW)


def configure() -> Any:
    cfg = config._load_cfg()
    models = os.environ["MODELS"].split(",")
    for stage in (cfg.agent.code, cfg.agent.feedback):
        stage.model = {"first": models[0], "last": models[-1]}.get(stage.model, stage.model)
    places = {
        "data_dir": str(attempt.DATA),
        "desc_file": str(attempt.DATA / "description.md"),
        "log_dir": str(attempt.LOGS),
        "workspace_dir": str(attempt.HOME / "workspaces"),
    }
    fixed = {"exp_name": "aide", "copy_data": False, "generate_report": False, "agent": {"steps": attempt.step_limit()}}
    return config.prep_cfg(OmegaConf.merge(cfg, places, fixed))


def main() -> None:
    # AIDE's plot of a flat tree divides by zero.
    warnings.filterwarnings("ignore", category=RuntimeWarning, module="aide")
    random.seed(int(os.environ.get("SEED", 0)))
    backend.provider_to_query_func.update(dict.fromkeys(backend.provider_to_query_func, aide_backend.query))
    cfg = configure()
    config.prep_agent_workspace(cfg)
    try:
        Search(cfg).run()
    except chat.ModelError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
