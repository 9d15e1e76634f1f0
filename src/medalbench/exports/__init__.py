"""Runs for other people and tools: the reference's formats and bundles."""
