"""The built-in competitions: a module each, in the folder of its domain.

A module is named after its competition's id, and holds `V1` and, where that edition differs, `CORRECTED`.
Modules whose names start with an underscore hold what several competitions share.
"""

import importlib
import re
from pathlib import Path
from types import ModuleType


def import_competition(competition_id: str) -> ModuleType:
    """Import one competition's module, and no other."""
    name = re.sub(r"^3d", "three_d", competition_id.lower().replace("-", "_"))
    for path in Path(__file__).parent.glob(f"*/{name}.py"):
        return importlib.import_module(f"{__name__}.{path.parent.name}.{name}")
    raise ModuleNotFoundError(f"{__name__} has no module {name}")
