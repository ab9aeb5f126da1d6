"""Trainers with parameter servers compute what one process does."""

import re
import shutil
import signal
import socket
from pathlib import Path

import numpy
import pytest

import pocl
from clusters import CONFIG, PROVIDER, Node, assert_same
from harness import PATIENCE
from harness.lab import install_in
from training import figures


@pytest.mark.extended("lab")
@pytest.mark.unsanitized
def test_four_hosts_equal_one_process_and_a_host_that_is_cut_off_is_named(cluster, stoker_on):
    stoker = stoker_on("ssh", own_laptop=True)
    lab = stoker.lab
    lab.up("laptop")
    programs = install_in(lab, stoker.root.name)
    for name, text in (("config.py", CONFIG), ("provider.py", PROVIDER)):
        (lab.folder / "public" / stoker.root.name / name).write_text(text)
    stoker.binary = Path(programs, "stoker")

    def start(host, *words):
        stoker.prefix = lab.prefix(host, "/")
        return Node(stoker, *words, "--peer_timeout=10")

    def start_all(*flags):
        words = ["pserver", "--port=0", "--num_gradient_servers=2", "--nics=eth0", "--ports_num=2"]
        servers = [start(host, *words) for host in ("box1", "box2")]
        words = ["train", f"--config={programs}/../config.py", "--config_args=method=adam", "--split_train_list"]
        words += [f"--pservers=box1:{servers[0].port},box2:{servers[1].port}", "--dot_period=0", *flags]
        first = start(stoker.host, *words, f"--save_dir={stoker.work}/out")
        first.says("as trainer 0 of 2")
        return [first, start("laptop", *words), *servers]

    for node in start_all("--num_passes=2"):
        node.end()
    shutil.copytree(stoker.work / "out", cluster.trainer.work / "out")
    assert_same(cluster.trainer.saved("out/pass-00001"), cluster.alone("method=adam"))

    lost, *others = start_all("--num_passes=100000", "--saving_period=100000")
    others[0].says("Pass=0")
    address = others[1].says(r"Admitted trainer 0 at (\S+)")[1]
    with stoker.link_cut():
        for node in others:
            assert node.error() == f"connection closed: trainer 0 at {address} has died, or was silent for 10 s"
        assert re.fullmatch(r"connection closed: server box\d:\d+ has died, or was silent for 10 s", lost.error())
    stoker.prefix = lab.prefix(stoker.host, stoker.work)


def test_three_trainers_with_uneven_data_and_threads_equal_one_process(cluster):
    arguments = "parts=10+30+21,average=0.5,l2=0.01"
    cluster.serve("--ports_num=2", count=2, trainers=3)
    trainers = [cluster.train(f"--config_args={arguments}", "--trainer_count=2") for _ in range(3)]
    logs = sorted(cluster.finish(trainers)[:3], key=lambda log: re.search(r"trainer (\d) of 3", log)[1])
    assert [figures(log, "Pass")[-1]["samples"] for log in logs] == [10, 30, 21]
    assert [len(figures(log, "Test")) for log in logs] == [2, 0, 0]
    assert_same(cluster.trainer.saved("out/pass-00001"), cluster.alone(arguments))
    (sent,) = figures(logs[1], "Sent")
    assert 0 < sent["during_backward"] < sent["gradient_bytes"]


def test_sparse_equals_dense_and_moves_less(cluster):
    results, traffic = [], []
    for sparse, flags in ((0, []), (1, ["--ports_num_for_sparse=2"])):
        cluster.serve(*flags, count=2)
        logs = cluster.finish(cluster.train_all(f"--config_args=method=adagrad,hidden=3,sparse={sparse}", *flags))
        results.append(cluster.trainer.saved("out/pass-00001"))
        traffic.append(figures(logs[0], "Sent")[0]["gradient_bytes"])
    assert_same(*results)
    assert traffic[1] < traffic[0] / 8


def test_sparse_rows_decay_as_in_one_process_and_need_no_ports_of_their_own(cluster):
    arguments = "method=adagrad,sparse=1,l2=0.1"
    cluster.serve(count=2)
    cluster.finish(cluster.train_all(f"--config_args={arguments}", "--trainer_count=2"))
    assert_same(cluster.trainer.saved("out/pass-00001"), cluster.alone(arguments))


@pytest.mark.extended("opencl")
@pytest.mark.unsanitized
@pytest.mark.xdist_group("opencl")
def test_a_trainer_on_two_gpus_keeps_step_with_one_on_the_cpu(cluster):
    flags = ["--config_args=method=adagrad,sparse=1,parts=12+12"]
    cluster.serve()
    on_gpus = cluster.train("--trainer_id=0", "--use_gpu", "--trainer_count=2", *flags, env=pocl.VARIABLES)
    on_cpu = cluster.train("--trainer_id=1", *flags)
    assert "on 2 GPUs" in on_gpus.end(timeout=pocl.COMPILING)
    cluster.finish([on_cpu])
    assert_same(cluster.trainer.saved("out/pass-00001"), cluster.alone("method=adagrad,sparse=1,parts=12+12"))


def test_asynchronous_trainers_do_not_wait_for_one_another(cluster):
    """Trainer 1 has a folder of its own, in which it is held."""
    (server,) = cluster.serve("--log_period_server=1")
    flags = ["--config_args=is_async=1,method=adagrad,sparse=1", "--num_passes=3", "--log_period=10"]
    hold = cluster.trainer.write("other/hold")
    first = cluster.train("--trainer_id=0", *flags)
    second = cluster.train("--trainer_id=1", *flags, "--config=../config.py", cwd=hold.parent)
    server.says("Served batches=50 ")
    hold.unlink()
    log = cluster.finish([first, second])[0]
    assert figures(server.log, "Served")[-1]["batches"] == 60
    costs = [line["cost"] for line in figures(log, "Test")]
    assert costs[-1] < costs[0] / 2


def test_a_trainer_can_be_its_own_server(cluster):
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        flags = ["--start_pserver", f"--port={holder.getsockname()[1]}", "--nics=lo", "--num_passes=2"]
        log = cluster.trainer.train(*flags, "--config_args=merged=1", "--show_parameter_stats_period=10")
    assert "Joining 1 server as trainer 0 of 1" in log
    assert re.search(r"_hidden.w0 .* max_grad=0\.\d", log)
    assert_same(cluster.trainer.saved("out/pass-00001"), cluster.alone())


@pytest.mark.parametrize("victim", ["trainer", "server"])
def test_all_stop_when_one_is_interrupted_and_resume_with_other_servers(cluster, victim):
    arguments = "method=adam,parts=200+400"
    flags = [f"--config_args={arguments}", "--resume", "--log_period=1"]
    servers = cluster.serve(count=2)
    trainers = cluster.train_all(*flags, "--num_passes=1000")
    trainers[1].says("Batch=3 ")
    (trainers if victim == "trainer" else servers)[1].process.terminate()
    assert f"stopping, since {'trainer 1 at 127.0.0.1' if victim == 'trainer' else 'a server'}" in (
        trainers[0].end(-signal.SIGTERM) + trainers[1].end(-signal.SIGTERM)
    )
    servers[0].end()
    servers[1].end(0 if victim == "trainer" else -signal.SIGTERM)

    passes = len(figures(trainers[0].log, "Pass")) + 1
    cluster.serve("--ports_num=3")
    assert "Resuming pass" in cluster.finish(cluster.train_all(*flags, f"--num_passes={passes}"))[0]
    assert_same(cluster.trainer.saved(f"out/pass-{passes - 1:05}"), cluster.alone(arguments, passes))


@pytest.mark.long
@pytest.mark.unsanitized
def test_a_parameter_over_2_gib_is_sent_whole(cluster):
    """The last row lies beyond byte 2^31, and the table is not sparse."""
    rows = 2**21 + 8
    cluster.trainer.config(f"""
        settings(batch_size=2, learning_rate=0.5)
        table = ParamAttr(name="table", initial_mean=1, initial_std=0)
        outputs(sum_cost(embedding_layer(data_layer("id", {rows}), 256, param_attr=table)))
        """)
    cluster.trainer.samples(f"[integer_value({rows})]", [5, rows - 1])
    (server,) = cluster.serve("--log_period_server=1", trainers=1)
    cluster.train("--num_passes=1").end(timeout=20 * PATIENCE)
    (served,) = figures(server.end(), "Served")
    assert served["received"] > 2 * 2**31
    assert served["sent"] > 2**31
    path = cluster.trainer.work / "out/pass-00000/table"
    table = numpy.memmap(path, "<f4", "r", offset=16, shape=(rows, 256))
    assert numpy.flatnonzero(table.min(axis=1) != 1).tolist() == [5, rows - 1]
    assert (table.max(), table[[5, -1]].min(), table[[5, -1]].max()) == (1, 0.5, 0.5)
    path.unlink()
