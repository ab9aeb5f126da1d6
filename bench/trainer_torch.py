"""The nets of trainer.py in PyTorch: trainer_torch.py NET SAMPLES PASSES THREADS [MEETING_FILE RANK].

With the last two, it is one of two processes under DistributedDataParallel.
The data is in tensors and is shuffled by indexing, which is faster than a DataLoader. Its LSTM has no peepholes.
"""

import os
import sys
from datetime import datetime
from typing import Any

import torch
from torch import nn

BATCH_SIZE = 128
VGG_GROUPS = [(64, [0.3, 0]), (128, [0.4, 0]), (256, [0.4, 0.4, 0]), (512, [0.4, 0.4, 0])]


def mlp() -> list[Any]:
    return [nn.Flatten(), nn.Linear(784, 128), nn.ReLU(True), nn.Linear(128, 64), nn.ReLU(True), nn.Linear(64, 10)]


def tutorial() -> list[Any]:
    features = [nn.Conv2d(1, 32, 3), nn.ReLU(True), nn.MaxPool2d(3, 1), nn.Flatten()]
    return [*features, nn.Linear(18432, 200), nn.Tanh(), nn.Dropout(0.5), nn.Linear(200, 10)]


def small_vgg() -> list[Any]:
    layers = []
    channels = 1
    for filters, drop_rates in VGG_GROUPS:
        for rate in drop_rates:
            layers += [nn.Conv2d(channels, filters, 3, padding=1), nn.BatchNorm2d(filters), nn.ReLU(True)]
            layers += [nn.Dropout(rate)] if rate else []
            channels = filters
        layers.append(nn.MaxPool2d(2, 2, ceil_mode=True))
    layers += [nn.MaxPool2d(2, 2), nn.Flatten(), nn.Dropout(0.5), nn.Linear(512, 512), nn.Dropout(0.5)]
    return [*layers, nn.BatchNorm1d(512), nn.ReLU(True), nn.Linear(512, 10)]


def lstm() -> list[Any]:
    recurrent = nn.LSTM(128, 128, batch_first=True)
    recurrent.register_forward_hook(lambda _layer, _input, result: result[0].max(1).values)
    return [nn.Embedding(10000, 128), recurrent, nn.Linear(128, 10)]


def log(text: str) -> None:
    sys.stderr.write(f"I{datetime.now():%m%d %H:%M:%S.%f} torch] {text}\n")


def train(name: str, samples: int, passes: int, threads: int, meeting: list[str]) -> None:
    torch.set_num_threads(threads)
    net = nn.Sequential(*{make.__name__: make for make in (mlp, tutorial, small_vgg, lstm)}[name]())
    if meeting:
        os.dup2(2, 1)  # Gloo reports on standard output
        torch.distributed.init_process_group("gloo", f"file://{meeting[0]}", rank=int(meeting[1]), world_size=2)
        net = nn.parallel.DistributedDataParallel(net, gradient_as_bucket_view=True)
    optimizer = torch.optim.Adam(net.parameters(), 1e-3)
    data = torch.randint(10000, (samples, 100)) if name == "lstm" else torch.empty(samples, 1, 28, 28).uniform_(-1)
    labels = torch.arange(samples) % 10
    log("Training")
    for _ in range(passes):
        for number, chosen in enumerate(torch.randperm(samples).split(BATCH_SIZE), 1):
            optimizer.zero_grad()
            cost = nn.functional.cross_entropy(net(data[chosen]), labels[chosen])
            cost.backward()
            optimizer.step()
            log(f" Batch={number} CurrentCost={cost.item():g}")
    if meeting:
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    train(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]), sys.argv[5:])
