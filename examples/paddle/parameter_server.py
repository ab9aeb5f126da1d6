"""Fits y = 3 * x with Paddle's parameter servers.

stoker run --launcher paddle --ps 1 --workers 2 python parameter_server.py
"""

import os
import socket
import time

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


def make_dataset(x: paddle.Tensor) -> paddle.distributed.QueueDataset:
    path = os.path.join(os.environ["STOKER_SCRATCH"], "samples")
    with open(path, "w") as samples:
        samples.write("1 -1.0\n1 1.0\n" * 10)  # each line has a count and then that many values
    dataset = paddle.distributed.QueueDataset()
    dataset.init(batch_size=2, thread_num=1, use_var=[x], pipe_command="cat")
    dataset.set_filelist([path])
    return dataset


def main() -> None:
    paddle.enable_static()
    fleet.init()
    x = paddle.static.data("x", [-1, 1])
    layer = paddle.nn.Linear(1, 1, bias_attr=False)
    loss = paddle.nn.functional.mse_loss(layer(x), 3 * x)
    strategy = fleet.DistributedStrategy()
    strategy.a_sync = True
    fleet.distributed_optimizer(paddle.optimizer.SGD(0.01), strategy).minimize(loss)

    if fleet.is_server():
        fleet.init_server()
        fleet.run_server()
        return

    executor = paddle.static.Executor(paddle.CPUPlace())
    executor.run(paddle.static.default_startup_program())
    for endpoint in fleet.server_endpoints():
        await_server(endpoint)
    fleet.init_worker()
    dataset = make_dataset(x)
    w = paddle.static.global_scope().find_var(layer.weight.name).get_tensor()
    # Only the server changes w, and in its own time, so the number of passes that it takes varies.
    for _ in range(1000):
        executor.train_from_dataset(paddle.static.default_main_program(), dataset)
        if abs((estimate := w.__array__().item()) - 3) < 1e-4:
            break
    print(f"worker {fleet.worker_index()}: w = {estimate:.3f}")
    fleet.barrier_worker()
    fleet.stop_worker()


if __name__ == "__main__":
    main()
