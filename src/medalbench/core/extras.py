"""Optional dependencies."""

import importlib
from types import ModuleType

from medalbench.core.errors import UsageError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module of one of our extras, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UsageError(
            f"This needs the `{extra}` extra, and {module} could not be imported ({error}).",
            f"Install it from medalbench's checkout with: pip install '.[{extra}]'",
        ) from error
