"""Measure how well AI agents do machine-learning engineering.

These names, `medalbench.define` and `medalbench.compat` are the public API. Every other module is private.
"""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi are imported on first use, so that each command pays only for what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
