defaults: &defaults
  start: drive.py
  needs_model: true
  kwargs_type: argparse
  env_vars: &variables
    STEP_LIMIT: 500

claude-code:
  <<: *defaults
  install: {npm: ["@anthropic-ai/claude-code@2.1.358"]}
  kwargs: {keep-going: "true", command-timeout: 32400, reasoning-effort: default}
  env_vars: {<<: *variables, CODING_AGENT: claude-code}

codex:
  <<: *defaults
  install: {npm: ["@openai/codex@0.177.3"]}
  kwargs: {keep-going: "true", reasoning-effort: default}
  env_vars: {<<: *variables, CODING_AGENT: codex}

gemini-cli:
  <<: *defaults
  install: {npm: ["@google/gemini-cli@0.72.0"]}
  kwargs: {keep-going: "true", command-timeout: 32400}
  env_vars: {<<: *variables, CODING_AGENT: gemini-cli}

opencode:
  <<: *defaults
  install: {npm: ["opencode-ai@1.19.5"]}
  kwargs: {keep-going: "true", command-timeout: 32400, context-tokens: 128000, api: default}
  env_vars: {<<: *variables, CODING_AGENT: opencode}

mini-swe-agent:
  <<: *defaults
  install: {python: "3.11", packages: [mini-swe-agent==2.4.6, litellm==1.115.1]}
  kwargs: {keep-going: "true", command-timeout: 32400, api: default}
  env_vars: {<<: *variables, CODING_AGENT: mini-swe-agent}
