site_name: medalbench
site_description: Measure how well AI agents do machine-learning engineering
strict: true
use_directory_urls: false # The site also opens from the disk.
hooks: [scripts/site_hooks.py]
watch: [README.md, CONTRIBUTING.md, CHANGELOG.md, src]

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Data:
      - data.md
      - editions.md
      - own-competitions.md
      - generated-competitions.md
      - leaks.md
  - Agents:
      - agents.md
      - built-in-agents.md
      - baseline.md
      - models.md
      - sandboxes.md
  - Runs:
      - running.md
      - viewer.md
      - sweeps.md
      - clusters.md
  - Results:
      - reports.md
      - audits.md
      - familiarity.md
      - bundles.md
      - exports.md
  - Programming:
      - python.md
      - training.md
      - harbor-and-inspect.md
      - plugins.md
      - from-the-reference.md
  - Reference:
      - cli.md
      - api.md
      - submissions.md
      - run-format.md
      - trajectories.md
      - competitions.md
      - flaws.md
  - Project:
      - status.md
      - performance.md
      - architecture.md
      - contributing.md
      - changelog.md

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 2
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            show_signature_annotations: true
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
