#!/bin/bash
# Ray, and Slurm with submitit, for the tests of the cluster executors. The tests start their own daemons.
set -euo pipefail

missing=()
for need in slurmctld:slurmctld slurmd:slurmd sbatch:slurm-client munged:munge ip:iproute2; do
    PATH="$PATH:/usr/sbin" command -v "${need%:*}" >/dev/null || missing+=("${need#*:}")
done
if [ ${#missing[@]} -gt 0 ]; then
    $([ "$(id -u)" = 0 ] || echo sudo) apt-get install -y -q --no-install-recommends "${missing[@]}"
fi
uv pip install -q --compile-bytecode --constraints constraints.txt --python .venv/bin/python 'ray>=2.40' 'submitit>=1.5'
