#!/usr/bin/env bash
# Makes .venv if it is not there, and installs the given requirements into it at their pinned versions.
set -euo pipefail

find_python() {
    for python in ${PYTHON:-python3 python3.13 python3.12 python3.11}; do
        if "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    return 1
}

if [ ! -x .venv/bin/pip ]; then
    if python=$(find_python); then
        "$python" -m venv .venv
    elif command -v uv >/dev/null; then
        uv venv --quiet --seed --allow-existing --python '>=3.11' .venv
    else
        echo "medalbench needs Python 3.11 or later with its venv module (Debian and Ubuntu: python3-venv), or uv." >&2
        echo "Install one, or name an interpreter: make demo PYTHON=/path/to/python3" >&2
        exit 1
    fi
fi

pip=(.venv/bin/python -m pip install --quiet --disable-pip-version-check)
[ -x .venv/bin/uv ] || "${pip[@]}" uv

# Sandboxes see the environment read-only, so whatever is not compiled now would be compiled by every attempt.
if ! .venv/bin/uv pip install --quiet --python .venv --compile-bytecode --constraints constraints.txt "$@"; then
    echo "Trying pip, which knows this machine's mirrors and certificates." >&2
    "${pip[@]}" --upgrade 'pip>=25.1'
    "${pip[@]}" --constraint constraints.txt "$@"
fi
.venv/bin/python -m compileall -q src
