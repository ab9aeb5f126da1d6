# shellcheck shell=bash disable=SC2154 # `lab` sets $lab and $repository
# Images made from this machine's files, since the lab can pull none.
#
#   busybox   a shell and the usual tools
#   bare      no libc, no shell, no /etc and no /tmp: only a static /echo
#   python    busybox, and this machine's bash and Python with pip, venv and setuptools
#   pause     what holds the namespaces of a pod
#   pulled    busybox and the file /pulled; only the registries have it

images=(busybox bare python)

fill_busybox() {
    local tool
    mkdir -p "$1"/{bin,etc,root}
    mkdir -m 1777 "$1/tmp"
    cp /bin/busybox "$1/bin"
    for tool in $(/bin/busybox --list | grep -vx busybox); do
        echo "$1/bin/$tool"
    done | perl -nle 'symlink "busybox", $_ or die "$_: $!"'
    echo 'root:x:0:0::/root:/bin/sh' >"$1/etc/passwd"
    echo 'root:x:0:' >"$1/etc/group"
}

fill_bare() {
    cp /bin/busybox "$1/echo"
}

fill_python() {
    local python library
    python=$(realpath /usr/bin/python3)
    library=/usr/lib/${python##*/}
    fill_busybox "$1"
    {
        printf '%s\n' "$python" "$library" /bin/bash /usr/share/python-wheels
        printf '%s\n' /usr/lib/python3/dist-packages/{pip,setuptools,wheel,pkg_resources,_distutils_hack}*
        ldd /bin/bash "$python" "$library"/lib-dynload/*.so | grep -o '[[:space:]]/[^ ]*' | tr -d '[:blank:]' | sort -u
    } | tar --create --dereference --hard-dereference --exclude='config-3*' --exclude="$library/test" \
        --absolute-names --transform='s|^/||' --files-from=- | tar --extract --directory="$1"
    ln -s "${python##*/}" "$1/usr/bin/python3"
    ln -s ../../bin/busybox "$1/usr/bin/env"
}

fill_pause() {
    cp /usr/bin/catatonit "$1"
}

fill_pulled() {
    fill_busybox "$1"
    echo pulled >"$1/pulled"
}

digest_of() {
    echo "sha256:$(openssl dgst -sha256 -r "$1" | cut -d' ' -f1)"
}

# make_image NAME [COMMAND]: leaves the image's files in root/, and its layer and configuration beside that.
make_image() {
    local folder=$lab/public/images/$1 command=${2:-'"sh"'}
    mkdir -p "$folder/root"
    "fill_$1" "$folder/root"
    tar --create --directory="$folder/root" --file="$folder/layer.tar" .
    cat >"$folder/config.json" <<END
{"architecture": "$(dpkg --print-architecture)", "os": "linux", "config": {"Env": ["PATH=/usr/bin:/bin"], "Cmd": [$command]},
 "rootfs": {"type": "layers", "diff_ids": ["$(digest_of "$folder/layer.tar")"]},
 "history": [{"created": "2020-01-01T00:00:00Z"}]}
END
    echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"localhost/$1:test\"], \"Layers\": [\"layer.tar\"]}]" \
        >"$folder/manifest.json"
}

make_images() {
    local image
    for image in "${images[@]}"; do
        make_image "$image"
    done
}

image_archive() {
    tar --create --directory="$lab/public/images/$1" manifest.json config.json layer.tar
}

# load_images HOST SOCKET
load_images() {
    local image
    need images
    wait_for on "$1" curl --fail --unix-socket "$2" http://engine/_ping
    for image in "${images[@]}"; do
        image_archive "$image" | on "$1" docker --host "unix://$2" load --quiet >/dev/null
    done
}

apptainer_prefix() {
    realpath -m "${STOKER_TEST_APPTAINER:-$repository/build/apptainer}"
}

install_apptainer() {
    local image
    [[ -x $(apptainer_prefix)/bin/apptainer ]] || fail "Apptainer is missing; run scripts/setup --all"
    need laptop images
    for image in "${images[@]}"; do
        on laptop env TMPDIR=/var/tmp apptainer --silent build --mksquashfs-args='-noD -noF' \
            "/run/lab/images/$image.sif" "/run/lab/images/$image/root"
    done
}
