# shellcheck shell=bash disable=SC2154 # `lab` sets $lab, $name, $here and $repository
# Hosts and the switch between them. A host is a network, a UTS and a mount namespace, held by a sleeping process.
# Process ids are the machine's own, so a test can watch and signal any process of the lab.
#
# $lab/public is /run/lab on every host. $lab/disks/DISK has the same path inside and outside, but only on the
# hosts of that disk, where it also supplies /home, /root and /usr/local/bin.

network=198.51.100 # reserved for documentation (RFC 5737)
declare -A addresses=(
    [controller]=10 [login]=11 [n1]=21 [n2]=22 [n3]=23 [box1]=31 [box2]=32 [registry.test]=41 [private.test]=42
    [node1]=61
)

fail() {
    echo "lab: $1" >&2
    exit 1
}

# wait_for COMMAND...: tries for a minute, or $patience seconds, and then shows why it fails.
wait_for() {
    local deadline=$((SECONDS + ${patience:-60}))
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || "$@" || fail "waited in vain for: $*; see $lab/log"
        sleep 0.05
    done
}

# Sets `enter` to the words that run a command on a host with a clean environment.
words_for() {
    [[ -s $lab/hosts/$1.pid ]] || fail "no host named $1 is up in $lab"
    enter=(env -i "PATH=/usr/local/bin:$PATH" HOME=/root LANG=C.UTF-8
        nsenter --target "$(<"$lab/hosts/$1.pid")" --net --uts --mount)
}

# on HOST COMMAND...
on() {
    words_for "$1"
    "${enter[@]}" "${@:2}"
}

# as_user [USER@]HOST [COMMAND...]
as_user() {
    local user=lab host=${1#*@} uid gid home
    [[ $1 == *@* ]] && user=${1%@*}
    shift
    (($#)) || set -- bash
    IFS=: read -r _ _ uid gid _ home _ < <(grep "^$user:" "$lab/public/etc/passwd") || fail "no account $user"
    on "$host" --setuid "$uid" --setgid "$gid" \
        env --chdir="$home" HOME="$home" USER="$user" TERM="${TERM:-dumb}" "$@"
}

# detach LOG COMMAND...: starts a server, which must not inherit the lab's lock.
detach() {
    setsid --fork "${@:2}" </dev/null &>>"$lab/log/$1.log" 9<&-
}

# serve HOST LOG COMMAND...
serve() {
    words_for "$1"
    detach "$1-$2" "${enter[@]}" "${@:3}"
}

# kill_daemon HOST PROGRAM
kill_daemon() {
    local pid
    for pid in $(ip netns pids "$name-$1"); do
        [[ $(cat "/proc/$pid/comm" 2>/dev/null) == "$2" ]] || continue
        kill -KILL "$pid" 2>/dev/null || continue
        wait_for test ! -e "/proc/$pid/exe"
    done
}

add_namespace() {
    echo "$1" >>"$lab/namespaces"
    ip netns add "$1"
    ip -n "$1" link set lo up
}

start_sandbox() {
    local host etc=$lab/public/etc
    chmod 755 "$lab"
    mkdir -p "$lab"/{log,hosts,disks} "$etc"/{slurm,ssl/certs} "$lab"/public/{munge,images}
    echo "127.0.0.1 localhost" >"$etc/hosts"
    for host in "${!addresses[@]}"; do
        echo "$network.${addresses[$host]} $host"
    done >>"$etc/hosts"
    printf '%s: files\n' passwd group shadow hosts >"$etc/nsswitch.conf"
    echo "nameserver 127.0.0.1" >"$etc/resolv.conf"
    make_certificate

    add_namespace "$name"
    ip -n "$name" link add switch type bridge
    ip -n "$name" link set switch up
}

port_of() {
    echo "port$(<"$lab/hosts/$1.address")"
}

connect_host() {
    local host=$1 namespace=$name-$1 hosts=("$lab"/hosts/*.address)
    local address=${addresses[$host]:-$((100 + ${#hosts[@]}))}
    echo "$address" >"$lab/hosts/$host.address"
    [[ -v addresses[$host] ]] || echo "$network.$address $host" >>"$lab/public/etc/hosts"
    add_namespace "$namespace"
    ip -n "$name" link add "port$address" up master switch type veth peer name eth0 netns "$namespace"
    ip -n "$namespace" address add "$network.$address/24" dev eth0
    ip -n "$namespace" link set eth0 up
}

make_disk() {
    local program
    mkdir -p "$1"/{home,root,bin}
    chmod 1777 "$1"
    ln -s /run/stoker/stoker "$1/bin/stoker"
    for program in apptainer fuse-overlayfs gocryptfs mksquashfs squashfuse_ll unsquashfs; do
        ln -s "/run/apptainer/bin/$program" "$1/bin"
    done
    make_homes "$1"
}

# start_host HOST DISK
start_host() {
    local host=$1 disk=$lab/disks/$2 binaries=
    [[ -d $disk ]] || make_disk "$disk"
    if [[ $host == laptop* || $host == login ]]; then
        binaries=$(dirname "$(realpath -m "${STOKER_BIN:-$repository/build/bin/stoker}")")
    fi
    connect_host "$host"
    # Not `ip netns exec`, which hides /sys/fs/cgroup.
    detach "$host" env -i PATH="$PATH" nsenter --net="/run/netns/$name-$host" unshare --uts --mount \
        "$here/host" "$lab" "$host" "$disk" "$binaries" "$(apptainer_prefix)" "$repository/build"
    wait_for test -s "$lab/hosts/$host.pid"
}

# Prints the lab's cgroup in each hierarchy, whether or not it exists.
cgroups() {
    findmnt --noheadings --list --types cgroup,cgroup2 --output TARGET | sed -n "\|^/sys/fs/cgroup|s|\$|/$name|p"
}

# make_cgroups NAME: makes a group beneath the lab's in each hierarchy, and prints them.
make_cgroups() {
    local group file
    for group in $(cgroups); do
        echo "$group/$1"
        mkdir -p "$group/$1"
        if [[ $group == */cpuset/* ]]; then # a new one is empty, and so unusable
            for file in cpuset.cpus cpuset.mems; do
                cat "$group/../$file" >"$group/$file"
                cat "$group/$file" >"$group/$1/$file"
            done
        elif [[ $group == "/sys/fs/cgroup/$name" ]]; then
            sed 's/[a-z]\+/+&/g' "$group/cgroup.controllers" >"$group/cgroup.subtree_control"
        fi
        # It holds the containers of several tests, and would else get the processor time of one job outside it.
        [[ ! -e $group/cpu.shares ]] || echo 3072 >"$group/cpu.shares"
        [[ ! -e $group/cpu.weight ]] || echo 300 >"$group/cpu.weight"
    done
}

processes() {
    local namespace group
    while read -r namespace; do
        ip netns pids "$namespace" 2>/dev/null || true
    done <"$lab/namespaces"
    for group in $(cgroups); do
        find "$group" -name cgroup.procs -exec cat {} + 2>/dev/null || true
    done
}

# Succeeds only if there was nothing to kill.
kill_processes() {
    local pids
    mapfile -t pids < <(processes | sort -u)
    ((${#pids[@]})) || return 0
    kill -KILL "${pids[@]}"
    # A paused container cannot die.
    find "/sys/fs/cgroup/freezer/$name" -name freezer.state -exec sh -c 'echo THAWED >"$0"' {} \;
    return 1
}

remove_sandbox() {
    local namespace group
    [[ -e $lab ]] || return 0
    [[ -d $lab/parts || -z $(ls -A "$lab") ]] || fail "$lab is not a lab"
    touch "$lab/namespaces"
    wait_for kill_processes
    while read -r namespace; do
        [[ ! -e /run/netns/$namespace ]] || ip netns delete "$namespace"
    done <"$lab/namespaces"
    for group in $(cgroups); do
        [[ ! -d $group ]] || wait_for find "$group" -depth -type d -delete
    done
    rm -rf --one-file-system "$lab"
}
