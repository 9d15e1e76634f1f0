#!/bin/bash
set -eu
cp "$AGENT_DIR"/solver/*.py "$CODE_DIR"
cd "$AGENT_DIR"
exec python -B -m solver
