#!/bin/sh
# The remote end of cli/login.c, which sends this to a plain `sh` and then calls `start`.

# start PROGRAM OWN_PROGRAM HOME SHARED_HOME ARGUMENT... Any of the first four may be empty.
start() {
    program=$1
    # A command's PATH over ssh often lacks what the user's profile adds.
    for candidate in stoker "$HOME/.local/bin/stoker" "$HOME/bin/stoker" "$2"; do
        [ -n "$program" ] || program=$(command -v "$candidate")
    done
    if ! command -v "$program" >/dev/null; then
        echo "stoker-says: missing"
        exit 1
    fi
    if [ -n "$3" ]; then
        export STOKER_HOME="$3"
    elif [ -d "$4" ]; then
        export STOKER_HOME="$4"
    fi
    shift 4
    echo "stoker-says: found"
    exec "$program" "$@"
}
