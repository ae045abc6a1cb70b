debian git-lfs zsh sqlite3 cargo direnv
[ -x "$PLANGUARD_TOOLS/projects/bin/uv" ] ||
  micromamba create -y -q -p "$PLANGUARD_TOOLS/projects" -c conda-forge uv mypy pytest
[ -x "$PLANGUARD_TOOLS/node-projects/node_modules/.bin/pnpm" ] ||
  npm install --silent --prefix "$PLANGUARD_TOOLS/node-projects" pnpm@10 typescript@5
