name: reviews
launcher: pserver
run: stoker train --config=trainer_config.py --num_passes=3 --ports_num_for_sparse=1 --save_dir="$STOKER_OUTPUT"
roles:
  pserver: {replicas: 2}
  trainer: {replicas: 2}
retries: 3
