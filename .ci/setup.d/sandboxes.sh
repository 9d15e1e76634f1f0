#!/bin/sh
# Bubblewrap, rootless Podman, Docker's client and Apptainer, for the isolation suite.
set -eu

missing=
for need in bwrap:bubblewrap podman:podman runc:runc docker:docker.io /usr/bin/python3:python3; do
    PATH="$PATH:/usr/sbin" command -v "${need%:*}" >/dev/null || missing="$missing ${need#*:}"
done
if [ -n "$missing" ]; then
    # shellcheck disable=SC2046,SC2086
    $([ "$(id -u)" = 0 ] || echo sudo) apt-get install -y -q --no-install-recommends $missing
fi

apptainer="${MEDALBENCH_TEST_TOOLS:-$HOME/.cache/medalbench-test-tools}/apptainer"
[ -x "$apptainer/bin/apptainer" ] || micromamba create -y -q -p "$apptainer" -c conda-forge apptainer
