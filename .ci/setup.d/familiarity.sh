#!/bin/sh
# PyTorch and transformers, for familiarity on the real distilgpt2.
set -eu

# pip, unlike uv, takes a CPU build from a wheel folder that its configuration names.
if ! python -c "import importlib.metadata as m; m.version('torch')" 2>/dev/null; then
    python -m pip --version >/dev/null 2>&1 || uv pip install -q --python "$(command -v python)" pip
    python -m pip install -q --no-compile torch==2.13.0
fi
uv pip install -q --python "$(command -v python)" "transformers>=4.45"
