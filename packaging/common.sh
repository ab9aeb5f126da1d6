#!/bin/bash
# What deb/make and tarball/make share. Both take a finished build and a folder, and print the package's path.
set -euo pipefail
shopt -s inherit_errexit nullglob
umask 022

fail() {
    echo "$0: $1" >&2
    exit 1
}

(($# == 2)) || fail "give a build's folder and one for the package; or run scripts/package"
mkdir -p "$2"
build=$(realpath "$1")
# shellcheck disable=SC2034 # the scripts that source this use these
output=$(realpath "$2") version=$("$build/bin/stoker" --version | cut -d' ' -f2)
repository=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# install_build PREFIX [COMPONENT]. By components, or CMake would replace the manifest of the user's own install.
install_build() {
    local component
    for component in Unspecified "${@:2}"; do
        cmake --install "$build" --prefix "$1" --component "$component" >/dev/null
    done
    find "$1" -type f \( -name '*.so' -o -path "$1/bin/*" \) ! -name 'stoker-runner-*' \
        -exec strip --strip-unneeded --remove-section=.comment {} +
    chmod -R u+w,go=rX "$1"
}

# Prints the programs and libraries below a folder that are linked dynamically.
dynamic_files() {
    local file
    find "$1" -type f \( -name '*.so' -o -name '*.so.*' -o -path '*/bin/*' \) | while IFS= read -r file; do
        [[ $(readelf --dynamic "$file" 2>/dev/null) != *NEEDED* ]] || echo "$file"
    done
}

# The libraries that are loaded on first use, as the source names them.
loaded_libraries() {
    local folders=("$repository/src")
    [[ ! -x $build/bin/stoker-train ]] || folders+=("$repository/trainer")
    grep -rhzoP --include='*.c' 'library_load\(\s*"\K[^"]+' "${folders[@]}" | tr '\0' '\n' | sort -u
}

# link_stub FILE LIBRARY...: an empty program that needs those, since tools see only what is linked.
link_stub() {
    local libraries=("${@:2}")
    echo 'int main(void) { return 0; }' | cc -x c - -o "$1" -Wl,--no-as-needed "${libraries[@]/#/-l:}"
}

# The packages that these files of this machine belong to. dpkg may know a file of /usr/lib as in /lib.
packages_of() {
    local files
    mapfile -t files < <(realpath "$@")
    { dpkg-query --search "${files[@]}" "${files[@]#/usr}" 2>/dev/null || true; } |
        grep -v '^diversion' | sed 's/: .*//; s/, /\n/g' | sort -u
}

# The packages whose code is linked into the programs.
built_in_packages() {
    local archives
    mapfile -t archives < <(sed -n 's/^STATIC_[^:]*:FILEPATH=//p' "$build/CMakeCache.txt")
    packages_of "${archives[@]}" /usr/lib/*-linux-musl/libc.a
}
