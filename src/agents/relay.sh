# Joins an agent's hook or MCP client to the supervisor, which does the work: a start of Node would take ten times as
# long. The broker answers an open of $1 with a connection. A shell can't close one direction, so a NUL ends the input.
PATH=/usr/bin:/bin:$PATH
trap '' PIPE
command exec 3<>"$1" 4<&0 && [ -S /proc/self/fd/3 ] || exit "$2"

send() {
  cat <&4 >&3
  printf '\0' >&3
}

# A stream: both directions at once.
if [ $# -gt 2 ]; then
  # A restart hangs up on the agent's group. If this ended first, the agent would still tell its model of a failed call.
  trap '' HUP
  # opencode ends a server's children first, and then waits for the server.
  { trap : TERM && send; } >/dev/null 2>&1 &
  read -r _ _ _ _ group session _ </proc/self/stat
  [ "$group" = $$ ] && [ "$session" != $$ ] || exec cat <&3
  # A shell can't leave the group that it leads. The rest of the arguments are a command that does.
  trap : TERM
  cat <&3 &
  wait $!
  # The end of either child can interrupt a call that the broker answers, so both go before the exec.
  { kill 0 || kill 0 || kill 0; } 2>/dev/null
  until wait; do :; done
  shift 2
  unset NODE_OPTIONS
  exec "$@"
fi

# A hook: the whole report, then the answer. $2 is the status for any failure.
send && read -r outcome <&3 || exit "$2"
[ "$outcome" = answer ] && cat <&3 && exit
cat <&3 >&2
exit "$2"
