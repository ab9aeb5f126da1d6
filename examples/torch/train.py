"""Fits y = w * x with DistributedDataParallel. Rank r's data has the slope r + 1, so w ends at their mean."""

import os
import socket

import torch
import torch.distributed as distributed


def main() -> None:
    on_gpu = torch.cuda.is_available()
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if on_gpu else torch.device("cpu")
    distributed.init_process_group("nccl" if on_gpu else "gloo")
    rank, size = distributed.get_rank(), distributed.get_world_size()

    layer = torch.nn.Linear(1, 1, bias=False).to(device)
    model = torch.nn.parallel.DistributedDataParallel(layer)
    x = torch.tensor([[-1.0], [1.0]], device=device)
    for _ in range(20):
        model.zero_grad()
        torch.nn.functional.mse_loss(model(x), (rank + 1) * x).backward()
        with torch.no_grad():
            layer.weight -= 0.25 * layer.weight.grad

    print(f"rank {rank} of {size} on {socket.gethostname()}: w = {layer.weight.item():.3f}\n", end="")
    distributed.barrier()
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()
