"""The run directory: its records, one reader and one writer."""
