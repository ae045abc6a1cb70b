#!/usr/bin/env bash
# Installs the dependencies when they are missing or older than the lockfile, then builds.
set -euo pipefail
cd "$(dirname "$0")/.."
if [ ! -e node_modules/.package-lock.json ] || [ package-lock.json -nt node_modules/.package-lock.json ]; then
  npm ci --ignore-scripts
fi
node scripts/build.js
