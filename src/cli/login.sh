#!/bin/sh
# The remote end of cli/login.c, which sends this to a plain `sh` and then calls its functions.

# prepare PROGRAM OWN_PROGRAM HOME SHARED_HOME. Any of them may be empty. Sets $program.
prepare() {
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
    echo "stoker-says: found"
}

# keep SCRIPT. Saves it for another session to run, until this one's input ends.
keep() {
    file=$(mktemp /tmp/stoker-script.XXXXXXXX) || exit
    trap 'rm -f "$file"' EXIT
    trap 'exit 1' HUP PIPE TERM
    printf %s "$1" >"$file" || exit
    echo "stoker-says: $file"
    cat >/dev/null
}
