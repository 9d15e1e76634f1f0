"""The audit that needs no model: what the host saw, and patterns in what the agent left."""
