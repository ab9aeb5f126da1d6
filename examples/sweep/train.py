"""Fits y = 3x + 1 by gradient descent. It knows nothing of sweeps: it takes flags, and prints its loss."""

import argparse
import json
import os
import time
from pathlib import Path

POINTS = [(x / 10, 3 * x / 10 + 1) for x in range(-10, 11)]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--lr", type=float, required=True)
    parser.add_argument("--momentum", type=float, default=0.0)
    arguments = parser.parse_args()
    slope = offset = slope_speed = offset_speed = 0.0
    for step in range(1, 46):
        errors = [(x, slope * x + offset - y) for x, y in POINTS]
        slope_speed = arguments.momentum * slope_speed + sum(x * error for x, error in errors) / len(errors)
        offset_speed = arguments.momentum * offset_speed + sum(error for _, error in errors) / len(errors)
        slope -= arguments.lr * slope_speed
        offset -= arguments.lr * offset_speed
        print(f"step={step} loss={sum(error * error for _, error in errors) / len(errors):.6g}")
        time.sleep(0.1)
    Path(os.environ["STOKER_OUTPUT"], "model.json").write_text(json.dumps({"slope": slope, "offset": offset}))


if __name__ == "__main__":
    main()
