"""What an agent can count on, and how it ends, in every back end."""

import pytest

from tests.support.sandbox_processes import marked_processes, new_mark, wait_until
from tests.support.sandboxes import ISOLATING, UNISOLATED, python, shouting_server

pytestmark = pytest.mark.parametrize("rig", [*ISOLATING, UNISOLATED], indirect=True)


def stubborn(mark):
    """Ignores SIGTERM, and detaches a child that keeps writing."""
    return (
        "trap '' TERM INT HUP\n"
        f"(setsid bash -c 'sleep {mark} & while :; do echo x >> $HOME/submission/count; sleep 0.01; done' &)\n"
        "until [ -s submission/count ]; do sleep 0.01; done; touch ready\n"
    )


def test_an_agent_made_for_the_reference_finds_what_it_expects(rig):
    folder = rig.folder()
    (folder / "description.md").write_text("The task\n")
    script = """set -e
        eval "$(conda shell.bash hook)"; conda activate agent
        [ "$PWD" = "$HOME" ] && [ -w /home/agent ] && [ -d "$CODE_DIR" ] && [ -d "$LOGS_DIR" ]
        cat /home/instructions.txt /home/data/description.md "$DATA_DIR/images/1.png"; echo
        echo rows > draft
        conda run -n agent --no-capture-output python -c 'import os; os.rename("draft", "submission/submission.csv")'
        echo warned > /dev/stderr
        exit 3"""

    ran = rig.run(
        script, folder, texts={"instructions.txt": "Rules\n"}, over_data={"description.md": folder / "description.md"}
    )

    assert (sorted(ran.output.split("\n")), ran.exit.code) == (["", "Rules", "The task", "png", "warned"], 3)
    assert (ran.request.home / "submission/submission.csv").read_text() == "rows\n"


def test_a_sandbox_runs_many_commands(rig):
    commands = [("echo kept > note", None), ("sleep 600", 0.2), ("cat note; echo $USER >&2; touch ready; exit 3", None)]

    _, slow, last = rig.run("", command=(), commands=commands, kill_at="ready").results

    assert (slow.timed_out, last.code, last.stdout, last.stderr) == (True, 3, b"kept\n", b"agent\n")


def test_the_gateway_answers_from_the_first_moment_whatever_its_paths_length(rig):
    folder = rig.folder()
    # Podman's service, which stands in for Docker's daemon, splits a path at a comma.
    deep = folder / ("a folder with a " + "long" * 30 + ("" if rig.name == "docker" else ", name"))
    deep.mkdir()
    script = python(
        "import os, socket\n"
        "host, port = os.environ['GATEWAY_URL'].split('//')[1].split(':')\n"
        "with socket.create_connection((host, int(port))) as gateway:\n"
        "    gateway.sendall(b'x' * 10**6); gateway.shutdown(socket.SHUT_WR)\n"
        "    print(gateway.makefile('rb').read() == b'X' * 10**6)"
    )

    with shouting_server(deep / "gateway.sock") as gateway:
        ran = rig.run(script, folder, gateway=gateway, workspace=deep / "workspace")

    assert ran.output == "True\n"


def test_nothing_outlives_the_agent(rig):
    mark = new_mark()

    ran = rig.run(stubborn(mark))

    assert (ran.exit.code, marked_processes(mark)) == (0, [])


def test_nothing_outlives_a_kill(rig):
    mark = new_mark()

    ran = rig.run(stubborn(mark) + f"sleep {mark}", kill_at="ready")

    assert (ran.exit.code, ran.exit.out_of_memory, marked_processes(mark)) == (137, False, [])


def test_nothing_outlives_the_host(rig):
    mark = new_mark()
    host, request = rig.launch(stubborn(mark) + f"sleep {mark}")
    with host:
        wait_until((request.home / "ready").exists)
        assert marked_processes(mark)
        host.kill()

    wait_until(lambda: not marked_processes(mark) and not marked_processes(str(request.workspace)))


def test_memory_is_summed_over_the_processes(rig):
    hog = "python -c 'import time; held = b\"x\" * 40 * 2**20; time.sleep(600)'"

    ran = rig.run(f"(setsid {hog} &); {hog}", memory=70 * 2**20)

    assert (ran.exit.code, ran.exit.out_of_memory) == (137, True)
    assert ran.exit.peak_memory > 70 * 2**20


def test_files_in_memory_count_even_if_the_agent_exits_at_once(rig):
    if rig.name == "none":
        pytest.skip("/dev/shm is the host's")

    assert rig.run("head -c 50000000 /dev/zero > /dev/shm/file", memory=30 * 2**20).exit.out_of_memory


def test_an_agent_that_forks_on_is_ended(rig):
    """This one stops by itself, in case the limit does not hold."""
    mark = new_mark()

    ran = rig.run(f"for _ in {{1..40}}; do sleep {mark} & done; sleep 60", processes=20)

    assert (ran.exit.code, ran.exit.too_many_processes, marked_processes(mark)) == (137, True, [])
