# A git that knows reftables.
[ -x "$PLANGUARD_TOOLS/git/bin/git" ] ||
  micromamba create --quiet --yes --prefix "$PLANGUARD_TOOLS/git" --override-channels --channel conda-forge 'git>=2.47'
