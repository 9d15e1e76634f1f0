#!/usr/bin/env bash
# Installs bubblewrap, and the curl that agents expect, where that needs no password. It never fails the build.
set -uo pipefail

command -v bwrap >/dev/null && command -v curl >/dev/null && exit 0

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

install() {
    if command -v apt-get >/dev/null; then
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends bubblewrap curl
    elif command -v dnf >/dev/null; then
        as_root dnf install -y -q bubblewrap curl
    elif command -v pacman >/dev/null; then
        as_root pacman -S --noconfirm --needed bubblewrap curl
    fi
}

if as_root true 2>/dev/null; then
    echo "Installing bubblewrap." >&2
    install >/dev/null 2>&1
fi
if ! command -v bwrap >/dev/null; then
    echo "bubblewrap could not be installed, so there is no sandbox. Ask for the package 'bubblewrap'." >&2
fi
