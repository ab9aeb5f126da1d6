#!/bin/bash
# Runs a model of Ascend's benchmark: prepare_model on every host, then run_model on the first.
[ -n "${BASH_VERSION-}" ] || { echo "the model's scripts need bash; install it" >&2; exit 1; }

complain() {
    printf 'stoker ascend: %s\n' "$1" >&2
    return 1
}

# In one step, since hosts may share the folder.
write_file() {
    cat >"$1.$STOKER_TASK_TOKEN" && chmod "$2" "$1.$STOKER_TASK_TOKEN" && mv -f "$1.$STOKER_TASK_TOKEN" "$1"
}

write_helper() {
    local variable
    for variable in "${!ASCEND_SETTINGS_@}"; do
        printf '%s\n' "${!variable}" ${slots:+"mpirun_ip=\"$slots\""} |
            write_file "$tools/${variable#ASCEND_SETTINGS_}" 644
    done
    write_file "$tools/get_params_for_yaml.sh" 755 <<'END'
#!/bin/sh
[ -f "${0%/*}/$2" ] || { echo "$1 has no section $2" >&2; exit 1; }
exec cat "${0%/*}/$2"
END
}

# The scripts copy files to the other hosts with `scp FILE root@HOST:FILE`. This one needs no sshd.
write_scp() {
    mkdir -p "$tools/bin"
    write_file "$tools/bin/scp" 755 <<'END'
#!/bin/bash
[[ $# == 2 && $2 == *:?* ]] || { echo "scp: this job copies only FILE to HOST:FILE" >&2; exit 1; }
host=${2%%:*}
printf -v file %q "${2#*:}"
# The target may be the source, on this host or on a shared disk.
copy="cat >$file.\$\$ && { cmp -s $file.\$\$ $file || cat $file.\$\$ >$file; } && rm $file.\$\$"
[[ ${host#*@} != localhost ]] || exec bash -c "$copy" <"$1"
exec "$STOKER_SCRATCH/stoker-rsh" "${host#*@}" "$copy" <"$1"
END
    PATH=$tools/bin:$PATH
}

# The hosts are the job's own, under the names by which mpirun reaches them.
join_cluster() {
    local rank count=$((rank_size / STOKER_SIZE))
    export CLUSTER=True MPIRUN_ALL_IP=localhost
    slots=localhost:$count
    for ((rank = 1; rank < STOKER_SIZE; rank++)); do
        MPIRUN_ALL_IP+=" stoker-task-$rank"
        slots+=,stoker-task-$rank:$count
    done
    # train.sh calls the helper by one path on all hosts.
    tools=$train/result/.stoker/$STOKER_JOB_ID-${STOKER_HOSTS%%,*}
    write_scp
}

# The scripts give out ranks in the order of the device group, and Stoker in that of the ids.
reorder_rank_table() {
    local line devices=()
    while IFS= read -r line; do
        [[ ! $line =~ \"device_id\":\ \"([0-9]+) ]] || devices[BASH_REMATCH[1]]=${line%rank_id*}
    done <"$RANK_TABLE_FILE"
    while IFS= read -r line; do
        if [[ $# != 0 && $line == *device_id* ]]; then
            line=${devices[$1]}rank_id${line##*rank_id}
            shift
        fi
        printf '%s\n' "$line"
    done <"$RANK_TABLE_FILE"
}

place_rank_table() {
    local table=$model/config/${rank_size}p.json
    mkdir -p "$model/config"
    # A table that the user has written is kept; only Stoker's have a whole device on one line.
    if [[ -f $table ]] && ! grep -q '^      {"device_id": .*"rank_id"' "$table"; then
        write_file "$table.orig" 644 <"$table"
    fi
    reorder_rank_table "$@" | write_file "$table" 644
    RANK_TABLE_FILE=$table
}

# prepare_model MODELDIR TRAIN RANK_SIZE [DEVICE...]; on a cluster there are no devices
prepare_model() {
    model=$1 train=$2 rank_size=$3 tools=$STOKER_SCRATCH/tools slots=
    [[ -f $model/scripts/run.sh ]] || complain "$HOSTNAME has no $model/scripts/run.sh; copy the model there"
    unset CLUSTER MPIRUN_ALL_IP
    (($# > 3)) || join_cluster
    mkdir -p "$tools"
    write_helper
    place_rank_table "${@:4}"
    # The scripts choose each process's device themselves, by its physical id.
    unset ASCEND_RT_VISIBLE_DEVICES ASCEND_DEVICE_ID DEVICE_ID DEVICE_INDEX RANK_ID
}

# Reads run.sh's output, and judges it. What still runs after a failure, or after run.sh, gets $1 seconds.
judge_model() {
    local line status failure success deadline limit=()
    while IFS= read -r "${limit[@]}" line; do
        case $line in
        *':::ABK '*' failed' | *':::ABK '*' train failed'*) failure=${failure:-$line} ;;
        *':::ABK '*' success'*) success=$line ;;
        *'stoker ascend: run.sh exited with '*) status=${line##* } ;;
        esac
        [[ $failure$status ]] || continue
        deadline=${deadline:-$((SECONDS + $1 + 1))}
        ((SECONDS < deadline)) || break
        limit=(-t $((deadline - SECONDS)))
    done
    if [[ ! $failure$success && $status == 0 ]]; then
        failure=$(verdict_in_logs failed)
        success=$(verdict_in_logs success)
    fi
    if [[ $failure ]]; then
        complain "training failed ($failure); its logs are under $train/result"
    elif [[ $status != 0 ]]; then
        return "${status:-1}"
    elif [[ ! $success ]] && grep -qs ':::ABK .* success' "$model"/scripts/*.sh; then
        complain "training did not finish: run.sh ended, and no script reported success"
    fi
}

verdict_in_logs() {
    find "$train/result" -type f -name '*.log' -newer "$STOKER_SCRATCH/started" \
        -exec grep -ahm1 ":::ABK .* $1" {} + 2>/dev/null | head -n 1
}

# run_model YAML PATIENCE
run_model() {
    touch "$STOKER_SCRATCH/started"
    exec 3>&1
    judge_model "$2" < <(
        {
            bash "$model/scripts/run.sh" "$rank_size" "$1" "$tools" ${CLUSTER:+True "$MPIRUN_ALL_IP"} 3>&-
            echo "stoker ascend: run.sh exited with $?"
        } | tee /dev/fd/4 4>&1 >&3
    )
}
