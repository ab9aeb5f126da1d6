"""Trains with DistributedDataParallel, and goes on from its last checkpoint in any later attempt.

A step's batch depends only on the step and the rank, so an interrupted run ends with the very same weights.
"""

import argparse
import hashlib
import os
import time
from pathlib import Path

import torch

# DDP would import this later, when it would keep hold of the process group, and its threads, until Python exits.
import torch.distributed.nn
from torch import distributed

CHECKPOINT = Path(os.environ["STOKER_OUTPUT"], "checkpoint.pt")
SAVE_INTERVAL = 10


def save(network: torch.nn.Module, optimizer: torch.optim.Optimizer, step: int) -> None:
    """A crash must not leave half a checkpoint."""
    partial = CHECKPOINT.with_suffix(".partial")
    torch.save({"network": network.state_dict(), "optimizer": optimizer.state_dict(), "step": step}, partial)
    partial.replace(CHECKPOINT)


def restore(network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> int:
    """Rank 0 reads for all, since hosts may share no disk. Returns how many steps are done."""
    shared = [torch.load(CHECKPOINT) if distributed.get_rank() == 0 and CHECKPOINT.exists() else None]
    distributed.broadcast_object_list(shared)
    if shared[0] is None:
        return 0
    network.load_state_dict(shared[0]["network"])
    optimizer.load_state_dict(shared[0]["optimizer"])
    return int(shared[0]["step"])


def train(steps: int, pause: float) -> str:
    """Returns a digest of the weights."""
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Linear(4, 16), torch.nn.Tanh(), torch.nn.Linear(16, 1))
    optimizer = torch.optim.SGD(network.parameters(), lr=0.05, momentum=0.9)
    done = restore(network, optimizer)
    model = torch.nn.parallel.DistributedDataParallel(network)
    rank = distributed.get_rank()
    if rank == 0:
        print(f"starting after step {done}")
    for step in range(done + 1, steps + 1):
        x = torch.randn(32, 4, generator=torch.Generator().manual_seed(step * 1000 + rank))
        loss = torch.nn.functional.mse_loss(model(x), x.sum(dim=1, keepdim=True).sin())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        time.sleep(pause)
        if rank == 0 and step % SAVE_INTERVAL == 0:
            save(network, optimizer, step)
            print(f"step={step} loss={loss.item():.5f}")
    weights = torch.nn.utils.parameters_to_vector(network.parameters())
    return hashlib.sha256(repr(weights.tolist()).encode()).hexdigest()[:16]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--pause", type=float, default=0.05, help="seconds a step, to leave time for a fault")
    arguments = parser.parse_args()
    distributed.init_process_group("gloo")
    print(f"weights {train(arguments.steps, arguments.pause)}")
    distributed.barrier()
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
