"""Fits y = 3 * x. The chief schedules steps, the workers compute them, and a parameter server holds w."""

import tensorflow as tf


def serve(resolver: tf.distribute.cluster_resolver.TFConfigClusterResolver) -> None:
    cluster = resolver.cluster_spec()
    tf.distribute.Server(cluster, resolver.task_type, resolver.task_id, protocol="grpc").join()


def coordinate(resolver: tf.distribute.cluster_resolver.TFConfigClusterResolver) -> None:
    strategy = tf.distribute.ParameterServerStrategy(resolver)
    coordinator = tf.distribute.coordinator.ClusterCoordinator(strategy)
    with strategy.scope():
        w = tf.Variable(0.0)

    def step() -> None:
        x = tf.constant([-1.0, 1.0])
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((w * x - 3 * x) ** 2)
        w.assign_sub(0.125 * tape.gradient(loss, w))

    train = tf.function(step)
    for _ in range(60):
        coordinator.schedule(train)
    coordinator.join()
    print(f"w = {w.numpy():.3f}, held by {tf.DeviceSpec.from_string(w.device).job}")


def main() -> None:
    resolver = tf.distribute.cluster_resolver.TFConfigClusterResolver()
    if resolver.task_type == "chief":
        coordinate(resolver)
    else:
        serve(resolver)


if __name__ == "__main__":
    main()
