#!/bin/bash
# Debian's Chromium, and Playwright to drive it, for the tests of the HTML page.
set -euo pipefail

command -v chromium >/dev/null || $([ "$(id -u)" = 0 ] || echo sudo) apt-get install -y -q --no-install-recommends chromium fonts-dejavu-core
uv pip install -q --python .venv/bin/python playwright
