# The environment is already active.
