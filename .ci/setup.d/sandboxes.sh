#!/bin/sh
# Bubblewrap, rootless Podman, Docker's client and Apptainer, for the isolation suite.
set -eu

missing=
for need in bwrap:bubblewrap podman:podman runc:runc newuidmap:uidmap slirp4netns:slirp4netns \
    fuse-overlayfs:fuse-overlayfs docker:docker.io /usr/bin/python3:python3; do
    PATH="$PATH:/usr/sbin" command -v "${need%:*}" >/dev/null || missing="$missing ${need#*:}"
done
if [ -n "$missing" ]; then
    # shellcheck disable=SC2046,SC2086
    $([ "$(id -u)" = 0 ] || echo sudo) apt-get install -y -q --no-install-recommends $missing
fi

tools="${MEDALBENCH_TEST_TOOLS:-$HOME/.cache/medalbench-test-tools}"
[ -x "$tools/apptainer/bin/apptainer" ] || micromamba create -y -q -p "$tools/apptainer" -c conda-forge apptainer
# A conda environment for --env, with the oldest Python that the launcher supports.
[ -x "$tools/python3.8/bin/python" ] || micromamba create -y -q -p "$tools/python3.8" -c conda-forge python=3.8 pip
