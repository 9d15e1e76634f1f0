"""Competitions as Harbor tasks. Nothing here imports Harbor."""
