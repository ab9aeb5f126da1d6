"""Fits y = 3 * x with Paddle's parameter servers.

stoker run --launcher paddle --ps 1 --workers 2 python parameter_server.py
"""

import socket
import time

import numpy
import paddle
from paddle.distributed import fleet


def await_server(endpoint: str) -> None:
    """Paddle's workers do not wait for their servers."""
    host, port = endpoint.rsplit(":", 1)
    while True:
        with socket.socket() as probe:
            if probe.connect_ex((host, int(port))) == 0:
                return
        time.sleep(0.2)


def main() -> None:
    paddle.enable_static()
    fleet.init()
    x = paddle.static.data("x", [-1, 1])
    layer = paddle.nn.Linear(1, 1, bias_attr=False)
    loss = paddle.nn.functional.mse_loss(layer(x), 3 * x)
    strategy = fleet.DistributedStrategy()
    strategy.a_sync = True
    fleet.distributed_optimizer(paddle.optimizer.SGD(0.05), strategy).minimize(loss)

    if fleet.is_server():
        fleet.init_server()
        fleet.run_server()
        return

    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    for endpoint in fleet.server_endpoints():
        await_server(endpoint)
    fleet.init_worker()
    batch = {"x": numpy.array([[-1], [1]], "float32")}
    for _ in range(200):
        (w,) = executor.run(feed=batch, fetch_list=[layer.weight])
    print(f"worker {fleet.worker_index()}: w = {w.item():.3f}")
    fleet.stop_worker()


if __name__ == "__main__":
    main()
