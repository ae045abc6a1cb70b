# Versions that go on with a tool when its hook is killed.
older="$PLANGUARD_TOOLS/agents-before-on-failure"

if [ ! -e "$older/installed" ]; then
  umask 022
  mkdir -p "$older"
  npm install --prefix "$older" --no-audit --no-fund --ignore-scripts @anthropic-ai/claude-code@2.1.281 @openai/codex@0.160.1
  node "$older/node_modules/@anthropic-ai/claude-code/install.cjs"
  chmod -R a+rX "$older"
  touch "$older/installed"
fi
