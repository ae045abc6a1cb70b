# The ACP adapters, an ACP client, the Claude Agent SDK, and the agents that need a current Node.
editors="$PLANGUARD_TOOLS/editors"
packages=(
  @agentclientprotocol/claude-agent-acp@0.117.1
  @agentclientprotocol/codex-acp@2.14.1
  @anthropic-ai/claude-agent-sdk@0.3.341
  @earendil-works/pi-coding-agent@1.12.0
  @github/copilot@1.0.102
  acpx@0.19.1
)

if [ "$(cat "$editors/installed" 2>/dev/null)" != "${packages[*]}" ]; then
  umask 022
  mkdir -p "$editors"
  npm install --prefix "$editors" --no-audit --no-fund --ignore-scripts --loglevel=error "${packages[@]}"
  chmod -R a+rX "$editors"
  echo "${packages[*]}" >"$editors/installed"
fi
