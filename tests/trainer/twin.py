"""The model of test_trainer_twin.py in PyTorch. Prints the cost of each batch, from the same weights and data."""

import json
from pathlib import Path

import numpy
import torch
from torch.nn import functional

torch.set_num_threads(1)
samples = json.loads(Path("samples.json").read_text())
p = {
    path.name: torch.tensor(numpy.fromfile(path, "<f4", offset=16), requires_grad=True)
    for path in Path("start").iterdir()
}


def dense(x, name):
    return x @ p[f"_{name}.w0"].view(x.shape[-1], -1) + p[f"_{name}.wbias"]


def convolve(x, name, padding):
    bias = p[f"_{name}.wbias"]
    return functional.conv2d(x, p[f"_{name}.w0"].view(len(bias), -1, 3, 3), bias, padding=padding)


def see(images):
    x = functional.max_pool2d(convolve(images.view(-1, 1, 13, 13), "first_conv", 0).relu(), 3, 1)
    x = functional.batch_norm(convolve(x, "second", 1), None, None, p["_norm.w0"], p["_norm.wbias"], training=True)
    x = functional.max_pool2d(x.relu(), 2, 2, ceil_mode=True)
    return dense(convolve(x, "third", 1).tanh().flatten(1), "seen").tanh()


def read(words):
    bias = p["_lstm.wbias"].view(7, 8)
    output = state = torch.zeros(8)
    outputs = []
    for row in p["_words.w0"].view(20, 6)[words] @ p["_lstm_transform_lstm.w0"].view(6, 32):
        blocks = (row + output @ p["_lstm.w0"].view(8, 32)).view(4, 8) + bias[:4]
        taken = blocks[0].tanh() * (blocks[1] + bias[4] * state).sigmoid()
        state = taken + (blocks[2] + bias[5] * state).sigmoid() * state
        output = (blocks[3] + bias[6] * state).sigmoid() * state.tanh()
        outputs.append(output)
    return torch.stack(outputs).max(0).values


optimizer = torch.optim.SGD(p.values(), lr=0.002, momentum=0.9, weight_decay=0.05)
for first in range(0, len(samples), 20):
    images, sentences, labels = zip(*samples[first : first + 20], strict=True)
    features = torch.cat([see(torch.tensor(images)), torch.stack([read(words) for words in sentences])], 1)
    cost = functional.cross_entropy(dense(features, "last"), torch.tensor(labels), reduction="sum")
    optimizer.zero_grad()
    cost.backward()
    optimizer.step()
    print(cost.item() / 20)
