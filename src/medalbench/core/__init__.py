"""Errors, atomic files, and the records that every other package shares."""
