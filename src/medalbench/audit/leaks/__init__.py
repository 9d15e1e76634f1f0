"""A scanner that looks for the answers in a competition's public data."""

from medalbench.audit.leaks.findings import Finding
from medalbench.audit.leaks.scanner import scan

__all__ = ["Finding", "scan"]
