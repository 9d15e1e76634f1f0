import io
import tarfile
import zipfile

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from medalbench.catalog import Catalog
from medalbench.competitions.steps.packing import pack
from medalbench.data.layout import DataDir
from medalbench.grading import Grader
from tests.support.data import prepare_into
from tests.support.editions import both_editions
from tests.support.packs import Pack

GESTURES = "multi-modal-gesture-recognition"


def packed(name, members):
    content = io.BytesIO()
    pack(content, name, members, compress=True)
    return content.getvalue()


def recording(number, sequence):
    labels = np.array(
        [(f"gesture{gesture}", 1, 2) for gesture in sequence.split()], [(n, object) for n in ("Name", "Begin", "End")]
    )
    frames = np.array([({"WorldPosition": np.eye(3)},)] * 2, [("Skeleton", object)])
    content = io.BytesIO()
    savemat(content, {"Video": {"NumFrames": 2, "Frames": frames, "Labels": labels}})
    return packed(".zip", {f"Sample0{number}_data.mat": content.getvalue(), f"Sample0{number}_audio.wav": b"sound"})


@pytest.fixture(scope="module")
def download(tmp_path_factory):
    """The miniature, with real MAT files in place of its stand-ins."""
    answers = both_editions(GESTURES)[0].answers()
    recordings = {f"Sample0{number}.zip": recording(number, sequence) for number, sequence in answers.to_numpy()}
    with zipfile.ZipFile(Pack(GESTURES).folder / "raw.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    path = tmp_path_factory.mktemp("gestures") / "raw.zip"
    path.write_bytes(packed(".zip", files | {"training4.tar.gz": packed(".tar.gz", recordings)}))
    return path


def members_of_recordings(public):
    with tarfile.open(public / "test.tar.gz") as archive:
        recordings = [zipfile.ZipFile(archive.extractfile(member)) for member in archive if member.isfile()]
        return {name: one.read(name) for one in recordings for name in one.namelist()}


@pytest.mark.parametrize(("edition", "score"), [("v1", 0), ("corrected", 1)])
def test_the_test_recordings_list_their_gestures_only_in_v1(edition, score, download, tmp_path):
    competition, data_dir = Catalog().get(GESTURES, edition), DataDir(tmp_path)
    prepare_into(data_dir, competition, download)
    lines = ["Id,Sequence"]
    for name, content in members_of_recordings(data_dir.require(competition).public).items():
        if name.endswith(".mat"):
            video = loadmat(io.BytesIO(content), simplify_cells=True)["Video"]
            lines.append(
                f"{name[7:11]}," + " ".join(label["Name"].removeprefix("gesture") for label in video["Labels"])
            )
            assert (video["Frames"][1]["Skeleton"]["WorldPosition"] == np.eye(3)).all()
    (tmp_path / "submission.csv").write_text("\n".join(lines))

    assert Grader(competition, data_dir).grade(tmp_path / "submission.csv").score == score


def test_a_mat_file_that_cannot_be_read_is_withheld_and_the_rest_is_kept():
    v1, corrected = (members_of_recordings(edition.prepared.public) for edition in both_editions(GESTURES))

    assert corrected == {name: content for name, content in v1.items() if not name.endswith(".mat")} != v1
