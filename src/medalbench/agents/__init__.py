"""The agent format, and the built-in agents: each a folder in that format under `builtin`."""
