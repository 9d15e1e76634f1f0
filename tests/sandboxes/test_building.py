"""The command `build`."""

import os
import re
import shutil

import pytest

from tests.support.cli import COMMAND, call
from tests.support.images import run_as
from tests.support.sandboxes import CONTAINERS, Rig, fake_program

RECIPE = """FROM mlebench-env
ARG AGENT_DIR
COPY . ${AGENT_DIR}
ARG WORD=default
RUN echo "$WORD" > ${AGENT_DIR}/built
"""
# Logs its calls, and has the images that it was asked to build.
PODMAN = """cd "${0%/*}"; echo "$*" >> calls
case "$1" in
    build) case "$*" in *BROKEN*) exit 1 ;; esac; : > "image${2#--tag=}" ;;
    image) for last; do :; done; [ -e "image$last" ] && echo 12ab ;;
esac"""


@pytest.fixture
def agent(tmp_path, monkeypatch):
    fake_program(tmp_path / "bin", "podman", PODMAN)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return write_agent(tmp_path)


def write_agent(folder):
    (folder / "My Agent").mkdir()
    (folder / "My Agent/start.sh").write_text("cat /home/agent/built\n")
    (folder / "My Agent/Dockerfile").write_text(RECIPE)
    return folder / "My Agent"


def test_an_agents_missing_base_is_built_first_and_only_once(agent):
    first, second = call("build", agent), call("build", agent)

    assert first.stdout == second.stdout == "medalbench-agent-my-agent sha256:12ab\n"
    assert "--sandbox podman --image medalbench-agent-my-agent" in first.stderr
    calls = (agent.parent / "bin/calls").read_text()
    assert re.findall(r"--tag=medalbench-(\S+)", calls) == ["env", "agent-my-agent", "agent-my-agent"]
    assert "tag medalbench-env mlebench-env" in calls


def test_without_an_agent_the_standard_image_is_built(agent):
    assert call("build").stdout == "medalbench-env sha256:12ab\n"


def test_a_failed_build_is_failed_work(agent):
    done = call("build", "--build-arg", "BROKEN=1")

    assert (done.returncode, done.stdout) == (1, "")
    assert "podman could not build medalbench-env" in done.stderr


def test_an_agent_with_nothing_to_build_needs_no_engine(agent):
    done = call("build", agent / "start.sh")

    assert (done.returncode, done.stdout) == (0, "")
    assert "It runs as it is" in done.stderr
    assert not (agent.parent / "bin/calls").exists()


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["aid"], "Did you mean aide?"),
        (["--sandbox", "none"], "none builds no images"),
        (["--sandbox", "docker"], "Docker is not installed"),
        (["--source", "."], "Leave --source out"),
    ],
)
def test_a_wrong_call_is_refused(agent, arguments, reason):
    done = call("build", *arguments)

    assert done.returncode == 2
    assert reason in done.stderr


@pytest.mark.parametrize("rig", CONTAINERS[:1], indirect=True)
def test_podman_builds_an_agent_made_for_the_reference_which_then_finds_its_files(rig, monkeypatch):
    folder = rig.folder()
    agent = write_agent(folder)
    # This build needs no network, and a rootless one would need /dev/net/tun, which not every machine gives its users.
    offline = '[ "$1" != build ] || { shift; set -- build --network=none "$@"; }'
    fake_program(folder / "bin", "podman", f'{offline}\nexec {shutil.which("podman")} "$@"')
    monkeypatch.setitem(rig.person.variables, "PATH", f"{folder / 'bin'}:{os.environ['PATH']}")
    rig.person.own(folder)
    run_as(rig.person, "podman", "tag", rig.image, "mlebench-env")

    image, digest = run_as(rig.person, *COMMAND, "build", agent, "--sandbox=podman", "--build-arg=WORD=made").split()

    assert re.fullmatch("sha256:[0-9a-f]{64}", digest)
    assert Rig("podman", rig.person, image).run("bash agent/start.sh").output == "made\n"
