#!/usr/bin/env bash
# Installs what the tests in this folder need, by running each step in install.d.
set -euo pipefail
cd "$(dirname "$0")"

# Outside the checkout, so that the tests' non-root user can read it.
export PLANGUARD_TOOLS="${PLANGUARD_TOOLS:-/var/tmp/planguard-tools}"
mkdir -p "$PLANGUARD_TOOLS"

# Installs the Debian packages that are missing.
debian() {
  local missing=() package sudo=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  [ "$(id -u)" = 0 ] || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -o DPkg::Lock::Timeout=600 install -y -qq --no-install-recommends "${missing[@]}"
}
export -f debian

steps=("$@")
[ $# -gt 0 ] || steps=(install.d/*.sh)
for step in "${steps[@]}"; do bash -euo pipefail "install.d/$(basename "$step" .sh).sh"; done
