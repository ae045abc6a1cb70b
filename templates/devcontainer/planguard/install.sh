#!/bin/sh
# Runs as root while the image is built, with the feature's options in capitals.
set -eu
cd "$(dirname "$0")"

fail() {
  echo "planguard: $1" >&2
  exit 1
}

command -v npm > /dev/null || fail 'the image has no npm. Add the "node" feature, or use an image with Node 20.20 or later.'
if [ -z "${PACKAGE:-}" ]; then
  set -- ./planguard-*.tgz
  [ $# = 1 ] && [ -f "$1" ] ||
    fail "the feature's folder needs exactly one planguard-*.tgz. Make it with \`npm pack\`, or set the option \"package\"."
  PACKAGE=$1
fi
npm install --global --prefix "$LOCATION" "$PACKAGE"
"$LOCATION/bin/planguard" --version
