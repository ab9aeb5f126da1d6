# shellcheck shell=bash disable=SC2154 # `lab` sets $lab
# The lab's accounts, which exist only on its hosts, and its ssh servers.

declare -A uids=([lab]=23001 [labcsh]=23002 [labpass]=23003)
# A team's server and its users, each with a group of their own, and with no key.
declare -A team_uids=([stoker]=23010 [alice]=23011 [bob]=23012)
lab_gid=23001

# hash_password SALT: the lab's one password, in the scheme that the salt names.
hash_password() {
    perl -e 'print crypt("secret", $ARGV[0])' "$1"
}

make_accounts() {
    local etc=$lab/public/etc key user
    # shellcheck disable=SC2016 # the dollars belong to the salt
    cat - <(grep -E '^(sshd|nobody):' /etc/passwd) >"$etc/passwd" <<END
root:*:0:0::/root:/bin/bash
lab:*:${uids[lab]}:$lab_gid::/home/lab:/bin/bash
labcsh:*:${uids[labcsh]}:$lab_gid::/home/labcsh:/bin/tcsh
labpass:$(hash_password '$6$stokerlab'):${uids[labpass]}:$lab_gid::/home/labpass:/bin/bash
END
    printf '%s\n' root:x:0: tty:x:5: "lab:x:$lab_gid:" nogroup:x:65534: >"$etc/group"
    for user in "${!team_uids[@]}"; do
        echo "$user:*:${team_uids[$user]}:${team_uids[$user]}::/home/$user:/bin/bash" >>"$etc/passwd"
        echo "$user:x:${team_uids[$user]}:" >>"$etc/group"
    done
    echo stoker-users:x:23020:alice,bob >>"$etc/group"
    touch "$etc/shadow"

    mkdir "$lab/public/ssh"
    for key in host_key id_ed25519; do
        ssh-keygen -q -t ed25519 -N '' -C lab -f "$lab/public/ssh/$key"
    done
    echo "login,box1,box2 $(<"$lab/public/ssh/host_key.pub")" >"$lab/public/ssh/known_hosts"
    cat >"$lab/public/ssh/sshd_config" <<END
HostKey /run/lab/ssh/host_key
PidFile none
# The default key exchange takes a tenth of a second of processor time.
KexAlgorithms curve25519-sha256
MaxStartups 100
AuthenticationMethods publickey
AcceptEnv LANG LC_*
Subsystem sftp internal-sftp
Match User labpass
    AuthenticationMethods password
END
}

# make_homes DISK: every account has the same key, and knows every host.
make_homes() {
    local user home
    for user in "${!uids[@]}"; do
        home=$1/home/$user
        mkdir -p "$home/.ssh"
        cp "$lab"/public/ssh/{id_ed25519,known_hosts} "$home/.ssh"
        cp "$lab/public/ssh/id_ed25519.pub" "$home/.ssh/authorized_keys"
        if [[ $user == labcsh ]]; then
            printf '%s\n' 'echo "Welcome, user 4711. 98 of 100 GB used"' 'echo -n "Maintenance in 12"' >"$home/.cshrc"
        fi
        chown -R "${uids[$user]}:$lab_gid" "$home"
    done
    for user in "${!team_uids[@]}"; do
        install --directory --mode=700 --owner="${team_uids[$user]}" --group="${team_uids[$user]}" "$1/home/$user"{,/.ssh}
    done
}

start_sshd() {
    serve "$1" sshd /usr/sbin/sshd -D -e -f /run/lab/ssh/sshd_config
    wait_for as_user "$1" ssh -n -o BatchMode=yes "$1" true
}

start_boxes() {
    local host
    for host in box1 box2; do
        start_host $host $host
        start_sshd $host
    done
}
