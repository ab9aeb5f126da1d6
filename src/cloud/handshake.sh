#!/bin/sh
# The remote end of cloud/handshake.c, which sends this to a plain `sh` and then calls its functions.
# It reports on standard output. Whatever ends the shell early has said why on standard error.

say() {
    echo "stoker-says: $*"
}

describe() {
    say "machine $(uname -s) $(uname -m)"
}

# claim ROOT. Whoever else owned it could change what runs.
claim() {
    cd && (umask 077 && mkdir -p "$1") || exit
    if [ -z "$(find "$1" -prune \( -user "$(id -u)" -o -type l -user 0 \))" ]; then
        echo "it belongs to another user" >&2
        exit 1
    fi
}

# usable FILE SIZE
usable() {
    [ -f "$1" ] && [ $(($(wc -c <"$1"))) -eq "$2" ] && "$1" --version >/dev/null
}

# receive FILE SIZE DRAFT. A cut leaves a short draft, which never gets the name. A good runner is never
# replaced, since another host may be running it over NFS.
receive() (
    # In some shells the arguments are gone by the time a trap runs.
    draft=$3
    trap 'rm -f "$draft"' EXIT
    trap 'exit 1' HUP PIPE TERM
    umask 077
    mkdir -p "${1%/*}" && true >"$3" && chmod 755 "$3" || exit
    say send
    head -c "$2" >"$3" || exit
    if ! usable "$3" "$2"; then
        echo "it arrived incomplete, or does not run" >&2
        exit 1
    fi
    ln "$3" "$1" 2>/dev/null || usable "$1" "$2" || mv -f "$3" "$1"
)

# serve FILE SIZE DRAFT [ARGUMENT...]
serve() {
    cd || exit
    usable "$1" "$2" 2>/dev/null || receive "$1" "$2" "$3" || exit
    runner=$1
    shift 3
    say ready
    exec "$runner" serve "$@"
}
