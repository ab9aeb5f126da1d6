"""Fits y = w * x with Paddle's collective fleet. Rank r's data has the slope r + 1, so w ends at their mean."""

import socket

import paddle
from paddle.distributed import fleet


def main() -> None:
    # Data parallelism needs one process group. This mode skips the further ones, whose set-up is racy on CPUs.
    strategy = fleet.DistributedStrategy()
    strategy.heter_ccl_mode = True
    fleet.init(is_collective=True, strategy=strategy)
    rank, size = fleet.worker_index(), fleet.worker_num()
    layer = paddle.nn.Linear(1, 1, bias_attr=False)
    model = paddle.DataParallel(layer)
    optimizer = paddle.optimizer.SGD(0.25, parameters=model.parameters())
    x = paddle.to_tensor([[-1.0], [1.0]])
    for _ in range(20):
        paddle.nn.functional.mse_loss(model(x), (rank + 1) * x).backward()
        optimizer.step()
        optimizer.clear_grad()
    print(f"rank {rank} of {size} on {socket.gethostname()}: w = {layer.weight.item():.3f}")


if __name__ == "__main__":
    main()
