openhands:
  start: start.sh
  needs_model: true
  kwargs_type: argparse
  kwargs:
    native-tool-calling: "true"
    remind-every: 10 # steps between reminders of the time and steps left
  env_vars:
    STEP_LIMIT: 500
    # No telemetry, and no downloads of LiteLLM's tables.
    ANONYMIZED_TELEMETRY: "false"
    DO_NOT_TRACK: 1
    OTEL_SDK_DISABLED: "true"
    LITELLM_LOCAL_MODEL_COST_MAP: "True"
    LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: "True"
    OPENHANDS_SUPPRESS_BANNER: 1
  install:
    python: "3.12"
    packages: [openhands-sdk==1.58.2, openhands-tools==1.58.2]
