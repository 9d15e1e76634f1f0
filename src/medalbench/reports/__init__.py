"""The figures for people and programs: terminal, JSON, CSV, Markdown and one HTML page."""
