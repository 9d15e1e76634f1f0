"""Python from scripts and notebooks."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medalbench.audit.plagiarism.fingerprints import Fingerprints, fingerprint
from medalbench.core.errors import MedalbenchError
from medalbench.core.quantities import format_size
from medalbench.core.text import decode_lossy

_LARGEST_CODE = 4 * 2**20
# A notebook also holds its plots.
_LARGEST_FILE = 256 * 2**20
_MAGIC = re.compile(r"^[ \t]*(?:%{1,2}[A-Za-z]{2}|![^=\n]).*$", re.MULTILINE)


class UnreadableScriptError(MedalbenchError):
    """A script or notebook that cannot be compared."""


@dataclass(frozen=True)
class Script:
    name: str
    code: bytes
    prints: Fingerprints


def read_script(path: Path, name: str) -> Script:
    if path.stat().st_size > _LARGEST_FILE:
        raise UnreadableScriptError(f"{name} is over {format_size(_LARGEST_FILE)}")
    text = decode_lossy(path.read_bytes())
    if path.suffix.lower() == ".ipynb":
        text = _code_of_notebook(text, name)
    code = text.encode(errors="replace")
    if len(code) > _LARGEST_CODE:
        raise UnreadableScriptError(f"{name} holds over {format_size(_LARGEST_CODE)} of code")
    return Script(name, code, fingerprint(code))


def _code_of_notebook(text: str, name: str) -> str:
    """The code cells without IPython's magics, which a copy that runs as a script cannot have."""
    try:
        notebook = json.loads(text)
        if _language(notebook).lower() not in ("python", "python2", "python3"):
            raise UnreadableScriptError(f"{name} is not in Python")
        sheets = notebook.get("worksheets") or [notebook]
        cells = [cell for sheet in sheets for cell in sheet["cells"] if cell["cell_type"] == "code"]
        code = "\n".join("".join(cell.get("source") or cell.get("input") or "") for cell in cells)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
        raise UnreadableScriptError(f"{name} is not a Jupyter notebook") from error
    return _MAGIC.sub("", code)


def _language(notebook: Any) -> str:
    metadata = notebook.get("metadata", {})
    return str(metadata.get("kernelspec", {}).get("language") or "python")
