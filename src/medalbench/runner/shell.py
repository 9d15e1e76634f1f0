"""A person in the place of an agent: the same Episode, on this terminal."""

import dataclasses
import os
from pathlib import Path

from medalbench.agents.loading import load_agent
from medalbench.core.errors import UsageError
from medalbench.episode.episode import Episode
from medalbench.episode.records import Artifacts
from medalbench.runner import preflight
from medalbench.runner.config import RunConfig
from medalbench.runner.directory import copy_agent
from medalbench.runner.display import Display
from medalbench.runner.machine import check_fits, claimed_share
from medalbench.runner.planning import plan
from medalbench.store.layout import names_in


def open_shell(config: RunConfig, keep: Path | None) -> int:
    """Run `config.command`, or else bash, and give its exit status. It has a deadline only if one is given."""
    if keep and (names_in(keep) or keep.is_file()):
        raise UsageError(f"{keep} is not an empty folder.", "Give --out a new or empty one.")
    agent = load_agent(config.agent, None if config.agent else "bash", config.settings, config.secret)
    spec = plan(config if config.time_limit or config.grace else dataclasses.replace(config, grace="3650d"), agent)
    (competition_id,) = preflight.check_inputs(spec, config)
    check_fits(spec.identity.limits)
    workspace = spec.placement.scratch_root / f"shell-{os.urandom(6).hex()}"
    preflight.check_machine(spec, (keep or workspace).resolve(), workers=1)
    artifacts, display = Artifacts(keep) if keep else None, Display()
    with (
        claimed_share(spec.identity.limits, spec.placement, "The shell") as share,
        Episode(spec, competition_id, 0, workspace=workspace, artifacts=artifacts, share=share) as episode,
    ):
        workspace.mkdir(mode=0o700, parents=True)
        copy_agent(agent, spec, episode.home / "agent")
        if not config.command:
            fate = f"go to {keep}" if keep else "are deleted (--out DIR keeps them)"
            display.say(f"Start with `cat instructions.txt`. When you exit, submission/, code/ and logs/ {fate}.")
        episode.start(["bash", "-c", config.command] if config.command else ["bash"], terminal=True)
        try:
            episode.wait()
        finally:
            evidence = episode.end().evidence
            if evidence.stopped_by:
                display.say(f"The shell was ended at its limit of {evidence.stopped_by}.")
            if keep:
                collected = episode.collect()
                for note in filter(None, [collected.refusal, *collected.left_out]):
                    display.say(f"Not kept: {note}")
    return evidence.exit_code or 0
