#!/bin/sh
# A task of the chaos run. It writes what it does to a ledger that Stoker knows nothing of.
#
#   job.sh LINES SECONDS FAILURES ESCAPES
#
# In the first FAILURES attempts the last rank exits with 3, and the others block.
lines=$1 seconds=$2 failures=$3 escapes=$4

note() {
    echo "$STOKER_JOB_NAME $STOKER_ATTEMPT $STOKER_RANK $1" >>"$EVIDENCE/ledger"
}

# Whatever the task leaves behind inherits its locks. So a lock that is taken shows that a process of an earlier
# attempt still lives, or of a job whose core has been handed on.
take_locks() {
    exec 4>>"$EVIDENCE/$STOKER_JOB_NAME.$STOKER_RANK"
    flock -n 4 || note overlapped
    for slot in $SLOTS; do
        exec 5>>"$EVIDENCE/slot.$slot"
        flock -n 5 && return
    done
    [ -z "$SLOTS" ] || note crowded
}

note started
# BusyBox has none.
if command -v flock >/dev/null; then
    take_locks
fi
if [ "$escapes" = 1 ]; then
    (trap '' TERM HUP && setsid sleep 1000 &)
fi
echo "$STOKER_JOB_NAME $STOKER_ATTEMPT $STOKER_RANK" && seq "$lines" || exit 9
[ "$seconds" = 0 ] || sleep "$seconds"
echo last
note printed
if [ "$STOKER_ATTEMPT" -gt "$failures" ]; then
    note succeeded
    exit 0
fi
[ "$STOKER_RANK" = $((STOKER_SIZE - 1)) ] || exec sleep 1000
note failed
exit 3
