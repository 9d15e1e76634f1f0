aide:
  start: start.sh
  needs_model: true
  kwargs_type: omegaconf
  kwargs:
    agent.code.model: first # of the run's --model flags
    agent.code.temp: 0.5
    agent.feedback.model: last
    agent.feedback.temp: 0.5
    agent.search.num_drafts: 5
    agent.search.max_debug_depth: 20
    agent.search.debug_prob: 1.0
    agent.k_fold_validation: 5
    agent.data_preview: true
    exec.timeout: 32400
    preprocess_data: true # unpack zip files first
  env_vars:
    STEP_LIMIT: 500
  install:
    python: "3.11"
    # Its own list holds many GB of libraries for the code that it writes, which runs in the sandbox's Python instead.
    packages_without_dependencies: [aideml==0.2.2]
    packages:
      - anthropic
      - backoff
      - black
      - coolname
      - dataclasses-json
      - funcy
      - genson
      - humanize
      - igraph
      - jsonschema
      - omegaconf
      - openai
      - pandas<3
      - rich
      - shutup
