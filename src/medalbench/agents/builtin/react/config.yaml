react:
  start: start.sh
  needs_model: true
  kwargs_type: argparse
  kwargs:
    command-timeout: 32400 # seconds
    max-output: 8000 # characters of a command's output that the model sees
    max-context: 300000 # characters of history, after which the model's notes replace it
    max-tokens: default # of one reply
    temperature: default
    reasoning-effort: default
    api: default # by the model's name
    tools: "true" # false: code blocks only
  env_vars:
    STEP_LIMIT: 500
