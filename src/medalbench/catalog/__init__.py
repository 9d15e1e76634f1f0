"""Suites, recorded facts, and the lookup of built-in and users' competitions."""

from medalbench.catalog.lookup import Catalog
from medalbench.catalog.selection import Selection

__all__ = ["Catalog", "Selection"]
