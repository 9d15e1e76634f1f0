"""Importing what may not be installed: our extras, and plugins."""

import importlib
import pkgutil
from types import ModuleType
from typing import Any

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


def import_object(path: str, what: str) -> Any:
    """What a user names as `package.module:Name`."""
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise UsageError(
            f"The {what} {path} could not be imported ({type(error).__name__}: {error}).",
            "Write it as package.module:Class, and install that package beside medalbench.",
        ) from error
