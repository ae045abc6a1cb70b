#!/usr/bin/env bash
# Opens a guarded shell in a sample repository, which is removed afterwards.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
demo=$(mktemp -d "${TMPDIR:-/tmp}/planguard-demo-XXXXXX")
trap 'rm -rf "$demo"' EXIT

mkdir -p "$demo/project/src"
cd "$demo/project"
printf '# Sample project\n\nIt greets people.\n' > README.md
printf 'console.log("Hello");\n' > src/app.js
git init -q -b main
git config user.name 'Demo'
git config user.email demo@example.invalid
git add -A
git -c commit.gpgsign=false commit -q -m 'Start the sample project'
echo '// Uncommitted work, which plan mode keeps safe.' >> src/app.js

cat > "$demo/bashrc" <<'RC'
PS1='demo$ '
unset HISTFILE
cat <<'TEXT'
This shell runs under planguard, in plan mode. Try:

  git status; git diff            reading just works
  echo hi > x.txt                 refused, with the reason
  git reset --hard                refused before it starts
  planguard log --blocked         what was refused

Then press Ctrl+\ to flip to agent mode, and try them again.
Ctrl+^ opens the panel, where you can rewind. Type exit to leave.
TEXT
RC
PATH="$root/bin:$PATH" "$root/bin/planguard" -- bash --rcfile "$demo/bashrc" -i
