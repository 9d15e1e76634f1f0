#!/usr/bin/env bash
# Harbor, Inspect and Transformers, for tests/exports and tests/integrations. They get an environment of their own,
# since Harbor needs Python 3.12 and Inspect needs older releases of some packages than constraints.txt pins.
set -euo pipefail

tools="${MEDALBENCH_TEST_TOOLS:-$HOME/.cache/medalbench-test-tools}"
python="$tools/python3.14" environment="$tools/bridges"
[ -x "$python/bin/python" ] || micromamba create -y -q -p "$python" -c conda-forge python=3.14
uv venv --quiet --allow-existing --python "$python/bin/python" "$environment"
uv pip install --quiet --python "$environment" -e '.[harbor,inspect]' \
    harbor==0.26.0 inspect-ai==0.3.298 transformers==5.27.1
# Only for its copies of real models' chat templates.
uv pip install --quiet --python "$environment" --no-deps trl==1.20.0
