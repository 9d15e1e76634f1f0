react:
  start: start.sh
  needs_model: true
  kwargs_type: argparse
  kwargs:
    command-timeout: 32400 # seconds
    max-output: 8000 # characters of a command's output that the model sees
    max-context: 200000 # characters of history; the oldest steps go first
    max-tokens: default # of one reply
    temperature: default
    tools: "true" # false: code blocks only
  env_vars:
    STEP_LIMIT: 500
