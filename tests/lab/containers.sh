# shellcheck shell=bash disable=SC2154 # `lab` and the files that it reads set these
# Docker, Podman's API service and registries. The engines run as root at their usual sockets, which every
# account of the lab may use; an account can have a rootless Podman too.
# Their containers have no network but the host's, and that only if they ask for it.

# serve_engine HOST ENGINE COMMAND...
serve_engine() {
    local groups
    groups=$(make_cgroups "$1-$2")
    install "$here/engine" "$lab/public"
    serve "$1" "$2" env "LAB_CGROUPS=$groups" /run/lab/engine "${@:3}"
}

# start_docker HOST PART: the part is the one that starts the host.
start_docker() {
    need "$2"
    serve_engine "$1" docker dockerd --group "$lab_gid" --exec-opt native.cgroupdriver=cgroupfs \
        --bridge=none --iptables=false --ip-masq=false
    load_images "$1" /run/docker.sock
    on "$1" chmod 666 /run/docker.sock
}

# crun refuses a machine that has both versions of cgroups.
podman_settings() {
    cat <<END
[containers]
netns = "none"
default_ulimits = []
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
END
}

start_podman() {
    need laptop
    printf '%s\n' "$(podman_settings)" '[network]' 'network_config_dir = "/run/podman-networks"' \
        >"$lab/public/containers.conf"
    on laptop mkdir /run/podman
    serve_engine laptop podman env CONTAINERS_CONF=/run/lab/containers.conf CONTAINERS_REGISTRIES_CONF=/dev/null \
        podman system service --time 0 unix:///run/podman/podman.sock
    load_images laptop /run/podman/podman.sock
    on laptop chown ":$lab_gid" /run/podman/podman.sock
    on laptop chmod 660 /run/podman/podman.sock
}

# Each account gets 65,536 ids of its own, and a folder such as logind would make for one that lingers.
allow_rootless() {
    local file user uid
    need "$([[ $1 == box* ]] && echo ssh || echo "$1")"
    for user in lab alice bob; do
        uid=$(on "$1" id -u "$user")
        echo "$user:$(((uid - 23000) * 100000)):65536"
        on "$1" install --directory --mode=700 --owner="$user" "/run/user/$uid"
    done >"$lab/public/subids-$1"
    for file in subuid subgid; do
        on "$1" mount --no-mtab --bind "/run/lab/subids-$1" "/etc/$file"
    done
}

# prepare_rootless USER@HOST: gives the account a Podman that works and has the lab's images, and starts nothing.
prepare_rootless() {
    local image user=${1%@*}
    need "subids-${1#*@}" images
    as_user "$1" mkdir -p .config/containers
    as_user "$1" touch .config/containers/registries.conf
    podman_settings | as_user "$1" tee .config/containers/containers.conf >/dev/null
    as_user "$1" tee .config/containers/storage.conf >/dev/null <<END
[storage]
driver = "overlay"
runroot = "/run/user/$(on "${1#*@}" id -u "$user")/containers"
graphroot = "/home/$user/.local/share/containers/storage"
END
    for image in "${images[@]}"; do
        image_archive "$image" | as_user "$1" podman load --quiet >/dev/null 2>>"$lab/log/rootless.log" 9<&-
    done
}

# The socket is where systemd would put it.
start_rootless_podman() {
    local folder=/run/user/${uids[lab]}/podman
    need rootless-lab@laptop
    as_user laptop mkdir -p "$folder"
    serve laptop rootless --setuid "${uids[lab]}" --setgid "$lab_gid" env HOME=/home/lab USER=lab \
        podman system service --time 0 "unix://$folder/podman.sock"
    wait_for on laptop curl --fail --unix-socket "$folder/podman.sock" http://engine/_ping
}

# It is the only certificate that the lab's hosts trust.
make_certificate() {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=lab \
        -addext subjectAltName=DNS:registry.test,DNS:private.test,DNS:token.test \
        -keyout "$lab/public/registry.key" -out "$lab/public/etc/ssl/certs/ca-certificates.crt" 2>>"$lab/log/openssl.log"
}

# start_registry HOST [CONFIGURATION]: all serve the same storage, from which only private.test deletes nothing.
start_registry() {
    local http='{addr: ":443", tls: {certificate: /etc/ssl/certs/ca-certificates.crt, key: /run/lab/registry.key}}'
    local address=https://$1 deletes=true
    [[ $1 != plain.test ]] || http='{addr: ":5000"}' address=http://$1:5000
    [[ $1 != private.test ]] || deletes=false
    start_host "$1" registry
    cat >"$lab/public/$1.yaml" <<END
version: 0.1
storage: {filesystem: {rootdirectory: /run/disk/storage}, delete: {enabled: $deletes}}
http: $http
${2:-}
END
    serve "$1" registry docker-registry serve "/run/lab/$1.yaml"
    wait_for on "$1" curl "$address/v2/"
}

start_more_registries() {
    need registry
    start_registry plain.test
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=realm -keyout "$lab/public/realm.key" \
        -out "$lab/public/realm.crt" 2>>"$lab/log/openssl.log"
    start_registry token.test \
        "auth: {token: {realm: 'https://token.test:8443/', service: token.test, issuer: lab, rootcertbundle: /run/lab/realm.crt}}"
    install "$here/realm.py" "$lab/public"
    serve token.test realm python3 /run/lab/realm.py /etc/ssl/certs/ca-certificates.crt /run/lab/{registry.key,realm.crt,realm.key}
    wait_for on token.test curl --fail https://token.test:8443/
}

ask_registry() {
    on registry.test curl --silent --show-error --fail "$@"
}

# push_blob FILE MEDIA_TYPE: prints the blob's descriptor.
push_blob() {
    local digest upload
    digest=$(digest_of "$1")
    upload=$(ask_registry --request POST --dump-header - https://registry.test/v2/pulled/blobs/uploads/ |
        sed -n 's/^location: \(.*\)\r/\1/Ip')
    ask_registry --upload-file - "$upload&digest=$digest" <"$1"
    echo "{\"mediaType\": \"application/vnd.docker.$2\", \"size\": $(stat -c %s "$1"), \"digest\": \"$digest\"}"
}

# push_manifest TAG MEDIA_TYPE
push_manifest() {
    ask_registry --request PUT --header "Content-Type: $2" --data-binary @- "https://registry.test/v2/pulled/manifests/$1"
}

manifest_type=application/vnd.docker.distribution.manifest.v2+json

# push_image NAME TAG: leaves the manifest in the image's folder.
push_image() {
    local image=$lab/public/images/$1 config layer
    gzip --fast --keep "$image/layer.tar"
    config=$(push_blob "$image/config.json" container.image.v1+json)
    layer=$(push_blob "$image/layer.tar.gz" image.rootfs.diff.tar.gzip)
    echo "{\"schemaVersion\": 2, \"mediaType\": \"$manifest_type\", \"config\": $config, \"layers\": [$layer]}" \
        >"$image/pushed.json"
    push_manifest "$2" "$manifest_type" <"$image/pushed.json"
}

start_registries() {
    local image=$lab/public/images/pulled type=$manifest_type
    # shellcheck disable=SC2016 # the dollars belong to the salt
    echo "lab:$(hash_password '$2b$04$stokerlabstokerlabstoe')" >"$lab/public/htpasswd"
    start_registry registry.test
    start_registry private.test "auth: {htpasswd: {realm: lab, path: /run/lab/htpasswd}}"

    make_image pulled
    push_image pulled test
    push_manifest list "${type/v2/list.v2}" <<END
{"schemaVersion": 2, "mediaType": "${type/v2/list.v2}", "manifests": [{"mediaType": "$type",
 "size": $(stat -c %s "$image/pushed.json"), "digest": "$(digest_of "$image/pushed.json")",
 "platform": {"os": "linux", "architecture": "$(dpkg --print-architecture)"}}]}
END
}
