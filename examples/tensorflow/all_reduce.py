"""Fits y = w * x on mirrored workers. Worker r's data has the slope r + 1, so w ends at their mean.

stoker run --workers 2 python all_reduce.py
"""

import socket

import tensorflow as tf


def main() -> None:
    strategy = tf.distribute.MultiWorkerMirroredStrategy()
    rank, size = strategy.cluster_resolver.task_id or 0, strategy.num_replicas_in_sync
    with strategy.scope():
        w = tf.Variable(0.0, aggregation=tf.VariableAggregation.MEAN)

    def step() -> None:
        x = tf.constant([-1.0, 1.0])
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((w * x - (rank + 1) * x) ** 2)
        w.assign_sub(0.25 * tape.gradient(loss, w))

    train = tf.function(lambda: strategy.run(step))
    for _ in range(20):
        train()
    print(f"rank {rank} of {size} on {socket.gethostname()}: w = {w.numpy():.3f}")


if __name__ == "__main__":
    main()
