# A current Node from conda-forge, to test the package on.
out="$PLANGUARD_TOOLS/current-node"
[ ! -x "$out/bin/node" ] || exit 0
if ! command -v micromamba > /dev/null; then
  echo "The package test needs micromamba, to install a current Node from conda-forge. Install it, and run this again." >&2
  exit 1
fi
micromamba create --quiet --yes --prefix "$out" --override-channels --channel conda-forge 'nodejs>=24'
chmod -R a+rX "$out"
