import os
import re

import pytest

from medalbench.sandboxes.building import STANDARD_FOLDER
from tests.support.agent_runs import INSTALLED, run_one

# AIDE's prompt names these as installed.
PROMISED = "numpy pandas scikit-learn statsmodels xgboost lightgbm torch torchvision torch-geometric timm"
MODULES = {
    "bayesian-optimization": "bayes_opt",
    "biopython": "Bio",
    "cython": "Cython",
    "imbalanced-learn": "imblearn",
    "ipython": "IPython",
    "levenshtein": "Levenshtein",
    "opencv-python-headless": "cv2",
    "pillow": "PIL",
    "pylibjpeg-libjpeg": "libjpeg",
    "pylibjpeg-openjpeg": "openjpeg",
    "pymongo": "bson",
    "pyyaml": "yaml",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
    "scikit-optimize": "skopt",
}
# One process for each framework, as an agent would use them.
CHECK = """
import importlib, sys
for name in sys.argv[1:]:
    importlib.import_module(name)
if "torchaudio" in sys.argv:
    import torch, torchaudio, torchvision
    torchaudio.save("/tmp/a.wav", torch.zeros(1, 800), 8000)
    assert torchaudio.load("/tmp/a.wav")[1] == 8000
    assert len(torchvision.ops.nms(torch.ones(1, 4), torch.ones(1), 0.5)) == 1
print("imported", len(sys.argv) - 1)
"""


def names_in(file):
    return re.findall(r"(?m)^[\w-]+", (STANDARD_FOLDER / file).read_text())


def test_every_package_is_pinned_and_no_two_overwrite_each_other():
    lines = (STANDARD_FOLDER / "requirements.txt").read_text().splitlines()
    pinned = set(names_in("requirements.txt"))

    assert all(re.match(r"[\w-]+==[\w.]+( ;|$)", line) for line in lines)
    assert pinned >= set(names_in("requirements.in")) >= {*PROMISED.split(), "bayesian-optimization"}
    assert {name for name in pinned if name.startswith(("nvidia-nccl", "opencv"))} == {
        "nvidia-nccl-cu12",
        "opencv-python-headless",
    }


@pytest.mark.extended
@pytest.mark.timeout(3600)
@pytest.mark.skipif(
    not os.environ.get("MEDALBENCH_TEST_STANDARD"), reason="installs 10 GB; set MEDALBENCH_TEST_STANDARD"
)
def test_each_package_imports_in_the_sandbox(tmp_path):
    modules = [MODULES.get(name, name.replace("-", "_")) for name in names_in("requirements.in")]
    tensorflow = ["tensorflow", "keras", "tf_keras"]
    groups = [tensorflow, [name for name in modules if name not in tensorflow]]
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent/check.py").write_text(CHECK)
    (tmp_path / "agent/start.sh").write_text("".join(f"python agent/check.py {' '.join(group)}\n" for group in groups))

    attempt = run_one(tmp_path / "run", "--agent", tmp_path / "agent", "--env", "standard", env=INSTALLED, timeout=3600)

    output = attempt.files.output.read_text()
    assert re.findall(r"imported (\d+)", output) == [str(len(group)) for group in groups], output
