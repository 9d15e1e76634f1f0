"""What runs inside a sandbox, on the agent's Python: only the standard library, and only what Python 3.8 has."""
