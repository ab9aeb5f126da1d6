#!/bin/bash
# train.sh DEVICE_ID RANK_SIZE YAML RESULTS TOOLSDIR RANK_ID|True: exits 0 whatever happens, as the benchmark's do.
# shellcheck disable=SC2046,SC2154 # the helper's output sets the variables
model=$(cd "$(dirname "$0")/.." && pwd)
eval $("$5/get_params_for_yaml.sh" "$3" tensorflow_config)
export DEVICE_ID=$1 RANK_SIZE=$2 RANK_ID=$6 RANK_TABLE_FILE=$model/config/$2p.json
if [[ $6 == True ]]; then
    DEVICE_ID=$OMPI_COMM_WORLD_LOCAL_RANK RANK_ID=$OMPI_COMM_WORLD_RANK
fi

mkdir -p "$4"
if python3 "$model/code/train.py" "$epoches" "$lr" >"$4/train_$DEVICE_ID.log" 2>&1; then
    echo ":::ABK 1.0.0 line train success"
else
    echo ":::ABK 1.0.0 line train failed"
fi
