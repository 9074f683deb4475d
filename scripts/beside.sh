#!/usr/bin/env bash
# beside.sh 'CHORE' COMMAND...: runs COMMAND, and the shell line CHORE in the processor time that it leaves.
# CHORE's output follows COMMAND's. It fails if either of them does.
set -euo pipefail

chore=$1
shift
log=$(mktemp)
trap 'cat "$log"; rm "$log"' EXIT
# Nothing goes through the pipe. It keeps both in the foreground, where Ctrl-C reaches them.
# shellcheck disable=SC2260
nice -n 19 sh -c "$chore" >"$log" 2>&1 | "$@"
