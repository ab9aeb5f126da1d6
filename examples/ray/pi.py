"""Integrates 4 / (1 + x * x) from 0 to 1, with an equal share on each of Ray's nodes."""

import socket

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

STEPS = 100_000


def integrate(first: int, stride: int) -> tuple[str, float]:
    middles = ((step + 0.5) / STEPS for step in range(first, STEPS, stride))
    return socket.gethostname(), sum(4 / (1 + x * x) for x in middles) / STEPS


def main() -> None:
    ray.init()
    nodes = [node["NodeID"] for node in ray.nodes() if node["Alive"]]
    places = [NodeAffinitySchedulingStrategy(node, soft=False) for node in nodes]
    task = ray.remote(integrate)
    shares = ray.get(
        [task.options(scheduling_strategy=place).remote(n, len(nodes)) for n, place in enumerate(places)]
    )
    print(f"pi = {sum(part for _, part in shares):.6f}, from {' and '.join(sorted(host for host, _ in shares))}")


if __name__ == "__main__":
    main()
