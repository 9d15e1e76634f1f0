#!/usr/bin/env bash
# AIDE, in an environment of its own, for tests/agents/test_adapters.py.
set -euo pipefail

MEDALBENCH_AGENTS_DIR="${MEDALBENCH_TEST_TOOLS:-$HOME/.cache/medalbench-test-tools}/agents" medalbench build aide
