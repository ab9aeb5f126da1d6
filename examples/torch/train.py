"""Fits y = w * x with DistributedDataParallel. Rank r's data has the slope r + 1, so w ends at their mean."""

import os
import socket

import torch

# DDP would import this later, when it would keep hold of the process group, and its threads, until Python exits.
import torch.distributed.nn
from torch import distributed


def fit(slope: float, device: torch.device) -> float:
    layer = torch.nn.Linear(1, 1, bias=False).to(device)
    model = torch.nn.parallel.DistributedDataParallel(layer)
    x = torch.tensor([[-1.0], [1.0]], device=device)
    for _ in range(20):
        model.zero_grad()
        torch.nn.functional.mse_loss(model(x), slope * x).backward()
        with torch.no_grad():
            layer.weight -= 0.25 * layer.weight.grad
    return float(layer.weight.item())


def main() -> None:
    on_gpu = torch.cuda.is_available()
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if on_gpu else torch.device("cpu")
    distributed.init_process_group("nccl" if on_gpu else "gloo")
    rank, size = distributed.get_rank(), distributed.get_world_size()
    w = fit(rank + 1, device)
    print(f"rank {rank} of {size} on {socket.gethostname()}: w = {w:.3f}")
    distributed.barrier()
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
