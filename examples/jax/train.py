"""Fits y = w * x in several JAX processes. Process r's data has the slope r + 1, so w ends at their mean."""

import socket

import jax
import jax.numpy as jnp


def loss(w: jax.Array, slope: jax.Array) -> jax.Array:
    x = jnp.array([-1.0, 1.0])
    return jnp.mean((w * x - slope * x) ** 2)


def step(w: jax.Array, slope: jax.Array) -> jax.Array:
    return w - 0.25 * jax.lax.pmean(jax.grad(loss)(w, slope), "devices")


def main() -> None:
    jax.distributed.initialize()
    rank, size = jax.process_index(), jax.process_count()
    w = jnp.zeros(jax.local_device_count())
    slope = jnp.full(jax.local_device_count(), rank + 1.0)
    train = jax.pmap(step, axis_name="devices")
    for _ in range(20):
        w = train(w, slope)
    print(f"rank {rank} of {size} on {socket.gethostname()}: w = {w.addressable_data(0).item():.3f}")


if __name__ == "__main__":
    main()
