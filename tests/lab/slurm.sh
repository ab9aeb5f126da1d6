# shellcheck shell=bash disable=SC2154 # `lab` sets $lab and $here
# A Slurm cluster whose hosts share one disk. slurm.conf describes it.

# One daemon serves every host, since /run/munge is the same folder on all.
start_munge() {
    (umask 077 && head -c 128 /dev/urandom >"$lab/public/munge/key")
    serve controller munged munged --foreground --force --key-file=/run/lab/munge/key \
        --pid-file=/run/munged.pid --seed-file=/run/munged.seed
    wait_for on login munge --no-input
}

configure_slurm() {
    local folder=$lab/public/etc/slurm index
    cp "$here/slurm.conf" "$folder"
    # Slurm ignores a GPU that has no device file. These are copies of /dev/null.
    for index in 0 1; do
        mknod "$lab/public/gpu$index" c 1 3
    done
    echo "NodeName=n[2-3] Name=gpu Type=fake File=/run/lab/gpu[0-1]" >"$folder/gres.conf"
    echo "CgroupPlugin=cgroup/v1" >"$folder/cgroup.conf"
}

all_nodes_are_idle() {
    [[ $(on login sinfo --noheader --partition=cpu --format='%D %t') == "3 idle" ]]
}

# It forgets what it had not yet saved, such as the jobs of its last few seconds.
restart_slurm_controller() {
    kill_daemon controller slurmctld
    serve controller slurmctld slurmctld -D
    wait_for on login squeue
}

start_slurm() {
    local host
    configure_slurm
    for host in controller login n1 n2 n3; do
        start_host $host cluster
    done
    start_munge
    serve controller slurmctld slurmctld -D
    start_sshd login
    for host in n1 n2 n3; do
        serve $host slurmd slurmd -D -N $host
    done
    wait_for all_nodes_are_idle
}
