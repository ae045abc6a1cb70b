# The real agents, at the versions that the profiles were written against.
# Without bubblewrap an unguarded Codex shows a warning about its sandbox.
debian util-linux iproute2 bubblewrap

agents="$PLANGUARD_TOOLS/agents"
packages=(
  @anthropic-ai/claude-code@2.1.358
  @openai/codex@0.177.4
  @google/gemini-cli@0.72.0
  opencode-ai@1.19.5
  @qwen-code/qwen-code@0.15.10
)

if [ "$(cat "$agents/installed" 2>/dev/null)" != "${packages[*]}" ]; then
  umask 022
  mkdir -p "$agents"
  # Two of them put their binary in place with an install script.
  npm install --prefix "$agents" --no-audit --no-fund --ignore-scripts "${packages[@]}"
  node "$agents/node_modules/@anthropic-ai/claude-code/install.cjs"
  node "$agents/node_modules/opencode-ai/postinstall.mjs"
  chmod -R a+rX "$agents"
  echo "${packages[*]}" >"$agents/installed"
fi
