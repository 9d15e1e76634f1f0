"""A scanner that looks for the answers in a competition's public data. It knows formats and statistics, no cases."""

from medalbench.audit.leaks.findings import Finding, Scan
from medalbench.audit.leaks.scanner import examine

__all__ = ["Finding", "Scan", "examine"]
