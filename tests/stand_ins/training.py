"""Prints what a training run does: coloured lines, a progress bar, and a loss that depends on the rate."""

import argparse
import math
import os
import random
import sys
import time
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--batch", type=int, default=256)
parser.add_argument("--crash", action="store_true", help="runs out of GPU memory at the end")
parser.add_argument("--stay", action="store_true", help="stops half way through a bar")
options = parser.parse_args()

EPOCHS, STEPS = 12, 10
rank = int(os.environ["STOKER_RANK"])
noise = random.Random(f"{options.lr} {options.batch} {rank}")
mistuning = abs(math.log10(options.lr) + 2) + options.batch / 2048


def draw_bar(epoch, done):
    print(
        f"\rEpoch {epoch}: {100 * done // STEPS:3}%|{'█' * 3 * done:<30}| {done}/{STEPS}", end="", file=sys.stderr
    )


def forward():
    raise RuntimeError("CUDA out of memory. Tried to allocate 2.30 GiB (GPU 0; 79.15 GiB total capacity)")


print("\033[32mINFO\033[0m Training \033[1mResNet-50\033[0m on ImageNet")
print("\033[33mWARNING\033[0m 未找到检查点，从头开始训练")
for epoch in range(1, EPOCHS + 1):
    for done in range(1, STEPS + 1):
        step = (epoch - 1) * STEPS + done
        loss = 0.3 + 0.35 * mistuning + 2.2 * math.exp(-step / (18 + 16 * mistuning)) + noise.gauss(0, 0.025)
        accuracy = max(0.98 - 0.33 * loss + noise.gauss(0, 0.004), 0.01)
        with open(os.environ["STOKER_METRICS"], "a") as metrics:
            print(f'{{"step": {step}, "loss": {loss:.4f}, "accuracy": {accuracy:.4f}}}', file=metrics)
        draw_bar(epoch, done)
    print(file=sys.stderr)
    print(
        f"\033[32mINFO\033[0m epoch {epoch} \033[36mloss\033[0m={loss:.4f} \033[36maccuracy\033[0m={accuracy:.4f}"
    )
Path(os.environ["STOKER_OUTPUT"], "model.pt").write_bytes(b"weights" * 30_000)
if options.crash:
    forward()
if options.stay:
    draw_bar(EPOCHS + 1, STEPS // 2)
    time.sleep(7777)
