"""The data folder and mounts as the agent sees them."""

import pytest

from medalbench.core.errors import UsageError
from medalbench.sandboxes.checks import check_setup, parse_mount
from medalbench.sandboxes.choice import sandbox_named
from medalbench.sandboxes.protocol import Mount
from tests.support.sandboxes import lay_data, run_here


@pytest.mark.parametrize("name", ["bubblewrap", "none"])
@pytest.mark.parametrize("more_files", [0, 300])
@pytest.mark.parametrize("laid", ["description.md", "train.csv"])
def test_a_file_is_laid_over_the_data_and_never_into_it(tmp_path, name, more_files, laid):
    lay_data(tmp_path)
    public = tmp_path / "data/public"
    for number in range(more_files):
        (public / f"{number}.txt").write_text("x\n")
    (tmp_path / "ours").write_text("ours\n")
    before = {path: path.is_file() and path.read_bytes() for path in public.rglob("*")}
    script = f"cd data; cat {laid}; cat *.txt 2>&- | wc -l; cat images/1.png"

    ran = run_here(name, tmp_path, script, over_data={laid: tmp_path / "ours"})

    assert ran.output.split() == ["ours", str(more_files), "png"]
    assert {path: path.is_file() and path.read_bytes() for path in public.rglob("*")} == before


def test_without_a_sandbox_the_contracts_places_are_rewritten_and_no_others(tmp_path):
    kept = "/home/database /home/data-2 /home/ada/data /srv/home/data localhost:50001 example.org/models"
    texts = {"instructions.txt": f"/home/data/a.csv `/home/submission/`, /models/x http://localhost:5000/v1 {kept}"}

    ran = run_here(
        "none",
        tmp_path,
        "echo $GATEWAY_URL $https_proxy; cat /home/instructions.txt",
        texts=texts,
        variables={"https_proxy": "http://127.0.0.1:5000"},
        mounts=[Mount(tmp_path, "/models")],
    )

    gateway, proxy, text = ran.output.split(maxsplit=2)
    home = ran.request.home
    assert proxy == gateway.replace("localhost", "127.0.0.1") != "http://127.0.0.1:5000"
    assert text == f"{home}/data/a.csv `{home}/submission/`, {tmp_path}/x {gateway}/v1 {kept}"


@pytest.mark.parametrize(
    ("typed", "inside"),
    [("cache:/models", "/models"), ("./cache/:/models/:ro", "/models"), ("~/cache:~/.cache/hub", "/home/.cache/hub")],
)
def test_mounts_are_read_as_people_type_them(tmp_path, monkeypatch, typed, inside):
    (tmp_path / "cache").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))

    assert parse_mount(typed) == Mount(tmp_path / "cache", inside)
    assert parse_mount("cache") == Mount(tmp_path / "cache", str(tmp_path / "cache"))


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ("", "is not a mount"),
        (".:", "is not a mount"),
        (".:/a:/b", "is not a mount"),
        (".:/models:rw", "asks to be writable"),
        ("absent:/models", "There is no file or folder"),
        ("/dev/null:/models", "There is no file or folder"),
        (".:models", "is relative"),
        *((f".:{place}", "would get in the way") for place in ("/", "//home", "/home/data/x", "/run", "/x/../proc/1")),
    ],
)
def test_a_mount_that_cannot_work_is_refused(typed, reason):
    with pytest.raises(UsageError, match=reason):
        parse_mount(typed)


@pytest.mark.parametrize(
    ("mounts", "reason"),
    [
        ({"/answers": "data/private"}, "is hidden from agents"),
        ({"/answers": "link"}, "is hidden from agents"),
        ({"/usr/share/absent/models": "models"}, "did not start: bwrap: .*Read-only"),
    ],
)
def test_the_check_before_a_run_refuses_what_would_leak_or_fail(tmp_path, mounts, reason):
    lay_data(tmp_path)
    (tmp_path / "models").mkdir()
    (tmp_path / "link").symlink_to("data/private/answers.csv")
    mounts = [Mount(tmp_path / host, inside) for inside, host in mounts.items()]

    with pytest.raises(UsageError, match=reason):
        check_setup(sandbox_named("bubblewrap"), mounts=mounts, hidden=[tmp_path / "data"])
