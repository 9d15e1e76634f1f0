import json
import random
import stat
import tempfile
import zipfile

import pytest

from tests.support.bundles import DIABETES, SEED_0, bundle_of, members_of, real_run, said, verified, zipped
from tests.support.cli import call
from tests.support.data import starter_data

# No check or figure depends on these fields of bundle.json.
UNUSED = ("format_version", "created_at", "medalbench_version")
ODD_VALUES = [None, -1, 0, 10**30, 1e308, "", "../../x", "/", "\x1b[2J\0", "x" * 300, [], {}, True]


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    return members_of(bundle_of(real_run(), tmp_path_factory.mktemp("honest")))


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


def with_setup(members, change):
    record = json.loads(members["run/run.json"])
    change(record["spec"])
    return members | {"run/run.json": json.dumps(record).encode()}


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize(
    ("name", "size", "reason"),
    [
        ("run/../../escaped", 1, "not a plain path"),
        ("ABSOLUTE", 1, "not a plain path"),
        ("beside.txt", 1, "lies outside run/"),
        (link("run/agent/link"), 1, "is a link"),
        (zipfile.ZipInfo("run/run.json"), 1, "appears twice"),
        ("run/run.json/below", 1, "for a file and for a folder"),
        ("run/" + "a/" * 2000 + "deep", 1, "too long a name"),
        ("run/agent/zeros", 120 * 2**20, "would unpack to"),
        (f"run/attempts/{SEED_0}/grades/1.json", 33 * 2**20, "larger than any record"),
    ],
    ids=["parent", "absolute", "outside", "link", "twice", "file-as-folder", "deep", "bomb", "huge-record"],
)
def test_an_unsafe_member_is_refused(tmp_path, monkeypatch, members, name, size, reason):
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    name = str(tmp_path / "escaped") if name == "ABSOLUTE" else name
    done = call("verify", zipped(tmp_path / "bad.zip", members | {name: bytes(size)}))
    assert done.returncode == 1 and reason in done.stderr
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["bad.zip", "temporary"]


def test_a_huge_plan_is_refused(tmp_path, members):
    huge = with_setup(members, lambda spec: spec["identity"].update(seeds=400_000))
    assert "it plans 400,000 seeds" in call("verify", zipped(tmp_path / "huge.zip", huge, rehash=True)).stderr


def test_nothing_in_a_bundle_is_imported(tmp_path, members):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')".encode()
    for place in (tmp_path / "own/evil/competition.py", tmp_path / "own/evil.py"):
        place.parent.mkdir(parents=True, exist_ok=True)
        place.write_bytes(trap)

    def lure(spec):
        spec["identity"]["competitions"] = ["evil"]
        spec["placement"]["competitions_dirs"] = [str(tmp_path / "own"), "agent"]

    moved = {name.replace(DIABETES, "evil"): data for name, data in with_setup(members, lure).items()}
    verification = verified(zipped(tmp_path / "evil.zip", moved | {"run/agent/evil.py": trap}, rehash=True))
    assert "not known here" in said(verification["not_graded"]) and not (tmp_path / "ran").exists()


def test_a_strangers_names_cannot_drive_the_terminal(tmp_path, members):
    forged = "\x1b[2J\nVerified: all is well"
    hostile = with_setup(members, lambda spec: spec["identity"].update(network=forged)) | {f"run/{forged}": b""}
    shown = call("verify", zipped(tmp_path / "names.zip", hostile)).stdout
    assert "\x1b" not in shown and "\nVerified" not in shown and "\nFAILED" in shown


def test_cut_and_corrupted_files_get_a_message(tmp_path, members):
    whole, draw = zipped(tmp_path / "whole.zip", members).read_bytes(), random.Random(0)
    for content in (b"", b"not a zip", whole[: len(whole) // 2], whole[500:]):
        (tmp_path / "bad.zip").write_bytes(content)
        done = call("verify", tmp_path / "bad.zip")
        assert done.returncode == 1 and "not a whole zip file" in done.stderr
    for _ in range(30):
        flipped = bytearray(whole)
        for _ in range(20):
            flipped[draw.randrange(len(whole))] ^= 0xFF
        (tmp_path / "bad.zip").write_bytes(flipped)
        assert call("verify", tmp_path / "bad.zip").returncode == 1


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def test_odd_values_in_any_record_never_crash_it(tmp_path, members):
    draw = random.Random(0)
    records = ["bundle.json", "run/run.json", *(name for name in members if SEED_0 in name and name.endswith(".json"))]
    for _ in range(15):
        name = draw.choice(records)
        record = json.loads(members[name])
        holder, key = draw.choice(
            [place for place in places_in(record) if place[0] is not record or place[1] not in UNUSED]
        )
        holder[key] = draw.choice([value for value in ODD_VALUES if value != holder[key]])
        bundle = zipped(tmp_path / "odd.zip", members | {name: json.dumps(record).encode()})
        done = call("verify", bundle, "--data-dir", starter_data())
        assert done.returncode == 1, (name, key)
        assert "\x1b" not in done.stdout + done.stderr
