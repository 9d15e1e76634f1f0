mlab:
  start: start.sh
  needs_model: true
  kwargs_type: argparse
  kwargs:
    max-retries: 10 # for a reply in the wrong format
    max-tokens: 16384 # of one reply
    max-steps-in-context: 3
  env_vars:
    STEP_LIMIT: 2000
  install:
    python: "3.11"
    checkout: MLAgentBench
    packages: [dacite]
