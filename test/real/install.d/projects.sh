debian git-lfs zsh sqlite3 cargo rbenv
[ -x "$PLANGUARD_TOOLS/projects/bin/uv" ] ||
  micromamba create -y -q -p "$PLANGUARD_TOOLS/projects" -c conda-forge uv mypy pytest
[ -x "$PLANGUARD_TOOLS/node-projects/node_modules/.bin/vitest" ] ||
  npm install --silent --prefix "$PLANGUARD_TOOLS/node-projects" pnpm@10 typescript@5 vitest@4
