"""What is checked before the first attempt, so that an impossible run fails in seconds and not overnight."""

import os
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import asdict, replace

from medalbench.agents.copying import folder_digest
from medalbench.agents.installing import install, standard_environment
from medalbench.agents.loading import load_agent
from medalbench.core.errors import UsageError
from medalbench.core.files import nearest_existing
from medalbench.core.progress import tell
from medalbench.episode.sampling import training_table
from medalbench.episode.sources import Sources, answer_folders
from medalbench.episode.spec import CompetitionRecord, Identity, Spec
from medalbench.episode.staging import check_can_hide
from medalbench.runner.config import RunConfig
from medalbench.runner.pauses import LEAST_FREE_BYTES, lack_of_space
from medalbench.sandboxes.checks import check_setup
from medalbench.sandboxes.choice import choose_sandbox, sandbox_named
from medalbench.sandboxes.packages import normalised, packages_apart, packages_in
from medalbench.sandboxes.protocol import Mount
from medalbench.store.records import RunRecord


def pending_steps(spec: Spec) -> dict[str, str]:
    """What a start has to write before all checks can be made: a sentence for each competition, `agent` or `env`."""
    steps = {name: f"Prepare {name}." for name in Sources(spec).own_to_prepare()}
    if spec.placement.env == standard_environment()[1].prefix and not spec.placement.env.exists():
        return steps | {"env": "Install the standard environment, and then what the agent needs."}
    place = spec.agent.installation_place(spec.placement.env)
    return steps | ({"agent": f"Install what {spec.agent.name} needs."} if place and not place.exists() else {})


def check_inputs(spec: Spec, config: RunConfig, skip: Collection[str] = ()) -> dict[str, CompetitionRecord]:
    """The data, the keys and the agent's installation. Gives what each competition's data is now."""
    ready = tuple(name for name in spec.identity.competitions if name not in skip)
    sources = Sources(Spec(replace(spec.identity, competitions=ready), spec.placement))
    sources.prepare_own()
    competitions = sources.records()
    if config.description is None:
        sources.tell_of_briefs(competitions)
    elif spec.identity.description == "official":
        sources.require_official_descriptions()
    for name in competitions if spec.identity.train_rows else ():
        training_table(sources.prepared(name))
    check_keys(spec)
    if "agent" not in skip and "env" not in skip:
        install_missing(spec, load_agent(config.agent).source if spec.agent.install else None)
    return competitions


def install_missing(spec: Spec, agent_folder: str | None) -> None:
    """Install what the agent needs, and the standard environment if it was asked for."""
    installation = install(replace(spec.agent, source=agent_folder), spec.placement.env)
    if installation and spec.identity.image and installation.needs_host_usr:
        raise UsageError(
            f"What was installed for {spec.agent.name} rests on the Python in /usr, which an image replaces.",
            f"Remove {installation.folder}, and run medalbench on a Python from uv, pyenv or conda.",
        )


def install_again(spec: Spec, run: Path) -> None:
    """For a run that has moved. Building a package writes into its folder, so that happens in a copy."""
    with tempfile.TemporaryDirectory() as folder:
        needs_files = spec.agent.install and spec.agent.install.requirements
        copy = shutil.copytree(run / "agent", f"{folder}/agent", symlinks=True) if needs_files else None
        install_missing(spec, copy)


def check_keys(spec: Spec) -> None:
    spec.agent.check(has_model=bool(spec.identity.models), offline=spec.identity.network == "none")
    if spec.placement.executor == "ray":  # Its executor looks on the nodes for a key that is not here.
        routes = tuple(replace(each, key_required=False) if each.lacks_key else each for each in spec.placement.routes)
        spec = Spec(spec.identity, replace(spec.placement, routes=routes))
    spec.gateway_settings().check(needs_prices=spec.placement.max_run_cost is not None)


def check_machine(spec: Spec, run: Path, workers: int, stored_bytes: int = 0, skip: Collection[str] = ()) -> None:
    """The disks and the sandbox. Those of a cluster's nodes are out of reach, and fail an attempt as ours."""
    identity, placement = spec.identity, spec.placement
    _check_space(run, LEAST_FREE_BYTES + stored_bytes)
    if placement.executor != "local":
        return
    _check_space(placement.scratch_root, (identity.limits.disk_bytes or LEAST_FREE_BYTES) * workers)
    if identity.description == "obfuscated":
        for prepared in map(Sources(spec).prepared, (name for name in identity.competitions if name not in skip)):
            check_can_hide(prepared.public, nearest_existing(placement.scratch_root))
    mounts = [Mount(Path(host), inside) for inside, host in placement.mount_sources.items()]
    for mount in mounts:
        if not mount.host.exists():
            raise UsageError(f"{mount.host} is gone.", f"Give its new place with --mount HOST:{mount.inside}.")
    check_setup(
        choose_sandbox(identity.sandbox, identity.image),
        env=None if "env" in skip else placement.env,
        image=identity.image,
        mounts=mounts,
        gpus=identity.limits.gpus > 0,
        hidden=[*answer_folders(placement), run],
    )


def check_same_identity(record: RunRecord, spec: Spec, run: Path) -> None:
    """Refuse to put attempts of a different set-up beside those that the run has."""
    identity, again = spec.identity, "Undo that, or start a new run with another --out."
    if not record.identity_is_intact():
        raise UsageError(f"The identity in {run / 'run.json'} was edited after the run began.", again)
    if tuple(route.name for route in spec.placement.routes) != identity.models:
        raise UsageError(f"The models in {run / 'run.json'} were edited after the run began.", again)
    if added := set(spec.placement.mount_sources) - set(identity.mounts):
        raise UsageError(f"The run began without a mount at {min(added)}, and a new one changes its identity.", again)
    if not (run / "agent").is_dir() or folder_digest(run / "agent") != identity.agent.digest:
        raise UsageError(f"The agent in {run / 'agent'} was changed after the run began.", again)


def packages_of(spec: Spec) -> dict[str, str]:
    """What the agent finds in its Python, with its own packages on top. An image has its digest instead."""
    env = spec.agent.sandbox_env(spec.placement.env, spec.identity.image)
    only_on_nodes = env and spec.placement.executor != "local" and not env.exists()
    found = {} if only_on_nodes or (spec.identity.image and env is None) else packages_in(env)
    installation = spec.agent.installation(spec.placement.env)
    own = installation.record().packages if installation else {}
    return dict(sorted((found | {normalised(name): version for name, version in own.items()}).items()))


def check_same_packages(spec: Spec) -> None:
    """medalbench's own environment may gain packages, since an executor or a later version can need them."""
    then = spec.identity.packages
    now = packages_of(spec) if then else {}
    if now == then:
        return
    if spec.placement.env or not now.items() >= then.items():
        raise UsageError(
            f"The agent's environment now has {packages_apart(now, then)}. "
            f"The run began with {packages_apart(then, now)}.",
            "Give --env one with the packages that run.json lists, or start a new run.",
        )
    tell(f"The agent's environment has gained packages since the run began: {packages_apart(now, then)}.")


def check_node(spec: Spec) -> None:
    """Before each try, what the runner cannot see of a cluster's node. A failure is never the agent's."""
    identity, placement = spec.identity, spec.placement
    check_same_image(identity)
    if placement.executor != "local":
        spec.gateway_settings().check()
        if identity.limits.gpus:
            check_setup(sandbox_named(identity.sandbox), env=placement.env, image=identity.image, gpus=True)


def check_same_image(identity: Identity) -> None:
    """A tag can be built again in the middle of a run, or mean another image on another node."""
    if identity.image and sandbox_named(identity.sandbox).image_digest(identity.image) != identity.image_digest:
        raise UsageError(
            f"The image {identity.image} is no longer {identity.image_digest}, which the run began with.",
            "Give that image its name again, or start a new run.",
        )


def differences(ours: Identity, theirs: Identity) -> list[str]:
    """The names of what differs, but for the agent's files and packages."""
    one, other = (
        asdict(identity) | asdict(identity.limits) | {"limits": None, "packages": None, "agent": identity.agent.launch}
        for identity in (ours, theirs)
    )
    return [
        name.removesuffix("_bytes").removesuffix("_seconds").replace("_", " ")
        for name in one
        if one[name] != other[name]
    ]


def setup_differences(ours: Identity, theirs: Identity) -> list[str]:
    """Those that keep new attempts out of a run: not its size, nor a share that follows the machine's load."""
    return sorted(set(differences(ours, theirs)) - {"seeds", "competitions", "suites", "share cpus", "share memory"})


def _check_space(folder: Path, needed: int) -> None:
    existing = nearest_existing(folder)
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise UsageError(f"{existing} is not a folder that can be written.", "Choose another --out or --scratch.")
    if problem := lack_of_space(folder, needed):
        raise UsageError(problem.cause, "Free some space there, or choose another --out or --scratch.")
