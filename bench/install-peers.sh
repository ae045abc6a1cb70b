#!/usr/bin/env bash
# Installs the peers that the benchmark compares with. Nothing else uses them.
set -euo pipefail
out="${PLANGUARD_TOOLS:-/var/tmp/planguard-tools}/peers"
if [ ! -d "$out/node_modules/@landstrip" ]; then
  npm install --prefix "$out" --ignore-scripts --loglevel error @anthropic-ai/sandbox-runtime@0.0.84 @landstrip/landstrip-linux-x64@0.19.2
fi
if ! command -v bwrap socat rg | wc -l | grep -qx 3; then
  apt-get update -qq
  apt-get install -y -qq --no-install-recommends bubblewrap socat ripgrep
fi
