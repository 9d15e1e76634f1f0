"""A person in the place of an agent: the same sandbox, files, variables and gateway."""

import dataclasses
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from medalbench.agents.loading import load_agent
from medalbench.core.errors import UsageError
from medalbench.episode.sources import Sources, answer_folders
from medalbench.episode.staging import Stage
from medalbench.gateway.server import Gateway
from medalbench.runner import preflight
from medalbench.runner.display import Display
from medalbench.runner.finishing import take_work
from medalbench.runner.machine import check_fits, shares
from medalbench.runner.options import SetupOptions
from medalbench.runner.planning import plan
from medalbench.sandboxes.choice import sandbox_named
from medalbench.sandboxes.workspace import remove_workspace
from medalbench.store.layout import TryDir, names_in


def open_shell(options: SetupOptions, keep: Path | None) -> int:
    """Run `options.command`, or else bash, on this terminal with no deadline, and give its exit status."""
    if keep and (names_in(keep) or keep.is_file()):
        raise UsageError(f"{keep} is not an empty folder.", "Give --out a new or empty one.")
    agent = load_agent(options.agent, None if options.agent else "bash", options.settings, options.secrets)
    spec = plan(options, agent)
    sources, root = Sources(spec), spec.placement.scratch_root
    sources.prepare_own()
    (competition_id,) = sources.records()
    preflight.check_keys(spec)
    check_fits(spec.identity.limits)
    preflight.check_machine(spec, (keep or root / "shell").resolve(), workers=1)
    ((cores, gpus),) = shares(spec.identity.limits, workers=1)
    grader, prepared = sources.grader(competition_id), sources.prepared(competition_id)
    with _workspace(root) as workspace:
        agent.copy_to(workspace / "home" / "agent", exclude=answer_folders(spec.placement))
        stage = Stage(spec=spec, prepared=prepared, seed=0, workspace=workspace, cores=cores, gpus=gpus)
        command = ["bash", "-c", options.command] if options.command else ["bash"]
        request = dataclasses.replace(stage.request(hidden=[], log=None), command=command)
        if not options.command:
            fate = f"go to {keep}" if keep else "are deleted (--out DIR keeps them)"
            Display().say(f"Start with `cat instructions.txt`. When you exit, submission/, code/ and logs/ {fate}.")
        with (
            Gateway(spec.gateway_settings(), stage.socket, workspace / "events.jsonl", validate=grader.validate),
            sandbox_named(spec.identity.sandbox).start(request) as handle,
        ):
            ended = handle.wait()
        if keep:
            refusal, left_out = take_work(request.home, TryDir(keep, 0))
            for note in filter(None, [refusal, *left_out]):
                Display().say(f"Not kept: {note}")
    assert ended
    return ended.code


@contextmanager
def _workspace(root: Path) -> Iterator[Path]:
    root.mkdir(parents=True, exist_ok=True)
    workspace = Path(tempfile.mkdtemp(prefix="shell-", dir=root))
    try:
        yield workspace
    finally:
        remove_workspace(workspace)
