#!/bin/bash
# Ubuntu 24.04's release of Python, whose zipfile and csv modules behave unlike those before and after it.
set -euo pipefail

tools="${MEDALBENCH_TEST_TOOLS:-$HOME/.cache/medalbench-test-tools}"
python="$tools/python3.12.3" environment="$tools/venv3.12.3"
[ -x "$python/bin/python" ] || micromamba create -y -q -p "$python" -c conda-forge python=3.12.3
uv venv --quiet --allow-existing --python "$python/bin/python" "$environment"
uv pip install --quiet --python "$environment" --constraints constraints.txt -e . hypothesis pytest pytest-timeout
