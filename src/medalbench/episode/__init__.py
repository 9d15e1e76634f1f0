"""One live attempt: its files, gateway, sandbox, limits and grader. It knows no run directory."""
