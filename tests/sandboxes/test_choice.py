import pytest

from medalbench.core.errors import UsageError
from medalbench.sandboxes.checks import check_setup
from medalbench.sandboxes.choice import choose_sandbox, sandbox_named
from medalbench.sandboxes.namespaces import why_no_namespaces
from tests.support.sandboxes import fake_program

DOCKER = """[ "$1" = info ] && echo '{"ServerVersion": "28"}' && exit
case "$*" in *theirs) echo sha256:abc;; *) exit 1;; esac"""


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    return tmp_path


def test_auto_never_falls_back_to_no_sandbox():
    with pytest.raises(UsageError, match=r"not installed. .*apt install bubblewrap.*--sandbox none"):
        choose_sandbox("auto")
    with pytest.raises(UsageError, match="needs Podman or Docker"):
        choose_sandbox("auto", "image")

    assert not choose_sandbox("None").isolated


def test_auto_takes_the_engine_that_has_the_image(programs):
    fake_program(programs, "podman", '[ "$1" = images ]')
    fake_program(programs, "docker", DOCKER)
    fake_program(programs, "apptainer", "true")

    assert [choose_sandbox("auto", image).name for image in ("theirs", "other", "a.sif")] == [
        "docker",
        "podman",
        "apptainer",
    ]
    assert choose_sandbox("docker").image_digest("theirs") == "sha256:abc"


def test_a_mistyped_name_gets_the_nearest():
    with pytest.raises(UsageError, match="Did you mean podman"):
        choose_sandbox("podmann")


@pytest.mark.parametrize(
    ("name", "image", "reason"),
    [
        ("bubblewrap", "image", "cannot run the image"),
        ("none", "image", "needs a container engine"),
        ("podman", None, "needs an image"),
        ("podman", "image", "has no image image. Build it"),
        ("apptainer", None, "needs an image"),
        ("apptainer", "absent.sif", "There is no image file"),
        ("apptainer", "docker://ubuntu", "may change during a run"),
    ],
)
def test_a_back_end_and_an_image_must_fit(name, image, reason):
    with pytest.raises(UsageError, match=reason):
        check_setup(sandbox_named(name), image=image)


def test_a_daemon_that_is_down_is_told_from_a_missing_client(programs):
    fake_program(programs, "docker", """echo '{"ServerErrors": ["Cannot connect. Is it running?"]}'""")

    with pytest.raises(UsageError, match=r"does not answer: Cannot connect\. Start it"):
        choose_sandbox("docker")


def test_an_old_bubblewrap_names_what_it_lacks(programs):
    fake_program(programs, "bwrap", "echo --tmpfs --size-of-nothing")

    sandbox = choose_sandbox()

    assert {"shm-size", "user-namespaces"} <= sandbox.gaps.keys()
    assert sandbox.limits["shm_size"] == "advisory"


@pytest.mark.parametrize(
    ("setting", "value", "advice"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", "1", "AppArmor restricts"),
        ("kernel/apparmor_restrict_unprivileged_userns", "0", "a container around medalbench"),
        ("user/max_user_namespaces", "0", "sysctl user.max_user_namespaces"),
    ],
)
def test_the_restriction_on_user_namespaces_is_recognised(tmp_path, setting, value, advice):
    (tmp_path / setting).parent.mkdir()
    (tmp_path / setting).write_text(f"{value}\n")

    problem = why_no_namespaces("bubblewrap", "bwrap: setting up uid map: Permission denied", tmp_path)

    assert problem.cause.endswith("uid map: Permission denied.")
    assert advice in problem.next_step


@pytest.mark.parametrize("image", ["image/layer", "image"])
def test_an_apptainer_images_digest_follows_its_content(tmp_path, image):
    (tmp_path / "image").mkdir()
    digests = []
    for content in ("one", "three", "one"):
        (tmp_path / "image/layer").write_text(content)
        digests.append(sandbox_named("apptainer").image_digest(str(tmp_path / image)))

    assert digests[0] == digests[2] != digests[1]
