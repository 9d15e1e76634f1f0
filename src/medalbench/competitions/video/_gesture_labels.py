"""Taking the labels out of a recording of gestures."""

import io
import zipfile
from pathlib import Path

import numpy as np

from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.packing import Content, pack

# A MAT file starts with 116 bytes of free text, into which SciPy writes the time.
_MAT_TITLE = b"MATLAB 5.0 MAT-file".ljust(116)


def without_labels(ctx: Context, recording: RawPath) -> Path:
    """A copy of a recording's zip file. A MAT file that cannot be read may hold labels, and is left out."""
    members: dict[str, Content] = {}
    with zipfile.ZipFile(io.BytesIO(recording.read_bytes())) as archive:
        for name in (member.filename for member in archive.infolist() if not member.is_dir()):
            content = _with_empty_labels(archive.read(name)) if name.endswith(".mat") else archive.read(name)
            if content is not None:
                members[name] = content
    path = ctx.scratch_folder() / recording.name
    with path.open("wb") as file:
        pack(file, recording.name, members, compress=True)
    return path


def _with_empty_labels(content: bytes) -> bytes | None:
    from scipy.io import loadmat, savemat
    from scipy.io.matlab import MatReadError

    try:
        variables = {name: value for name, value in loadmat(io.BytesIO(content)).items() if not name.startswith("__")}
    except (MatReadError, ValueError, OSError, IndexError, NotImplementedError):
        return None
    variables.pop("Labels", None)
    for value in variables.values():
        if "Labels" in (value.dtype.names or ()):
            value["Labels"].fill(np.zeros((0, 0)))
    written = io.BytesIO()
    savemat(written, variables, long_field_names=True, do_compression=True)
    return _MAT_TITLE + written.getvalue()[len(_MAT_TITLE) :]
