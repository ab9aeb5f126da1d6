#!/bin/bash
# run.sh RANK_SIZE YAML TOOLSDIR: starts train.sh for each device.
# shellcheck disable=SC2046,SC2154 # the helper's output sets the variables, as in the benchmark's scripts
size=$1 yaml=$2 tools=$3
model=$(cd "$(dirname "$0")/.." && pwd)
results=${model%train*}train/result/tf_line/training_job_$(date +%Y%m%d%H%M%S)
eval $("$tools/get_params_for_yaml.sh" "$yaml" tensorflow_config)

if [[ $CLUSTER == True ]]; then
    for host in $MPIRUN_ALL_IP; do
        scp "$yaml" "root@$host:$yaml"
    done
    mpirun -H "$mpirun_ip" --bind-to none "$model/scripts/train.sh" 0 "$size" "$yaml" "$results" "$tools" True
    exit
fi

group=device_group_${size}p
rank=0
for device in ${!group:-$(seq 0 $((size - 1)))}; do
    "$model/scripts/train.sh" "$device" "$size" "$yaml" "$results" "$tools" $rank &
    rank=$((rank + 1))
done
wait
