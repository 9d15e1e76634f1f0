#!/usr/bin/env bash
# AIDE, Claude Code and Codex, for tests/agents. The last two need Node.js 20, or micromamba to get it.
set -euo pipefail

export MEDALBENCH_AGENTS_DIR="${MEDALBENCH_TEST_TOOLS:-$HOME/.cache/medalbench-test-tools}/agents"
for agent in aide claude-code codex; do
    medalbench build "$agent"
done
