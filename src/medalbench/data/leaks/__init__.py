"""A scanner that looks for the answers in a competition's public data. It knows formats and statistics, no cases."""

from medalbench.data.leaks.findings import Finding, Scan
from medalbench.data.leaks.scanner import examine

__all__ = ["Finding", "Scan", "examine"]
