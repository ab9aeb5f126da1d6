name: fashion-mnist
run: stoker train --config=trainer_config.py --num_passes=3 --trainer_count=2 --save_dir="$STOKER_OUTPUT"
resources: {cpu: 2}
retries: 3
