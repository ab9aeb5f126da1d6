"""Peers that do not fit, do not come, die, fall silent or send nonsense."""

import random
import re
import signal
import socket
from contextlib import closing

import numpy
import pytest

from clusters import (
    ANSWER,
    END,
    FAILURE,
    GET,
    GRADIENT,
    JOIN,
    MODEL,
    PUT,
    START,
    STEP,
    VALUES,
    Node,
    Peer,
    parcel,
    piece,
    prove,
)
from harness import PATIENCE

SECRET = {"STOKER_PSERVER_SECRET": "open sesame"}
ENDLESS = ["--num_passes=1000000", "--save_dir="]
COUNTS = dict.fromkeys(["batches", "samples", "pass", "caught_up", "window", "previous_window"], 0)
TERMS = {
    "servers": 1,
    "optimizer": {"method": "momentum", "schedule": "constant", "learning_rate": 0.5},
    "parameters": {
        "w": {"rows": 1, "columns": 3, "learning_rate": 1},
        "table": {"rows": 4, "columns": 2, "learning_rate": 1, "sparse_update": True},
    },
}


def present(peer, terms, secret=""):
    welcome = peer.ask(parcel(JOIN, {}))
    return parcel(MODEL, {"proof": prove(secret, "trainer", welcome["challenge"]), "server": 0, "terms": terms})


def test_trainers_that_do_not_fit_are_refused_and_the_others_go_on(cluster):
    servers = cluster.serve(count=2, env=SECRET)
    first = cluster.train(env=SECRET)
    servers[1].says("Admitted trainer 0")
    ports = [f"127.0.0.1:{server.port}" for server in servers]
    for flag, reason in {
        "--num_gradient_servers=3": "it has --num_gradient_servers=3, and the server has 2; give all the same",
        "--ports_num_for_sparse=1": "it has --ports_num_for_sparse=1, and the server has 0",
        "--trainer_id=0": "trainer 0 at 127.0.0.1 has joined already",
        "--trainer_id=2": "it would be trainer 2, counting from 0, and the server has --num_gradient_servers=2",
        "--config_args=hidden=7": "its parameters.___fc_layer_2__.w0.rows is 7, and the other trainers' is 150",
        "--config_args=method=adam": 'its optimizer.method is "adam", and the other trainers\' is "momentum"',
        f"--pservers={ports[0]}": "its servers is 1, and the other trainers' is 2",
        f"--pservers={ports[1]},{ports[0]}": "its --pservers are in another order",
    }.items():
        assert f" refused this trainer: {reason}" in cluster.train(flag, env=SECRET).error()
    for secret in ("", "guess"):
        error = cluster.train(env={"STOKER_PSERVER_SECRET": secret}).error()
        assert re.fullmatch(f"server {ports[0]} refused this trainer: it has another secret; .*", error)
    # Whoever overheard the gate's password has no answer to the challenge.
    with closing(Peer.as_trainer(servers[0].port, "open sesame")) as peer:
        assert peer.refusal(present(peer, TERMS, "guess")) == "it has not proven that it knows the secret"
    logs = cluster.finish([first, cluster.train(env=SECRET)])
    assert logs[2].count("refused a trainer at 127.0.0.1: it has another secret") == 2
    assert "sesame" not in "".join(logs)


def test_a_server_outlives_a_stranger_s_nonsense(cluster):
    (server,) = cluster.serve(trainers=1)
    for junk in (b"GET / HTTP/1.0\r\n\r\n", bytes(100), random.Random(1).randbytes(5000)):
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            connection.sendall(junk)
    with closing(Peer.as_trainer(server.port)) as peer:
        peer.connection.sendall(b"\x02" + (1 << 62).to_bytes(8, "big"))
    with closing(Peer.as_trainer(server.port)) as peer:
        for data, reason in {
            b"": "it is not one of Stoker's",
            parcel(JOIN, {}, version=2): "it has version 2, and only 1 is known",
            parcel(99): "its type, 99, is unknown",
            parcel(JOIN, {})[:-1]: "it claims 2 bytes, and has 1",
            parcel(JOIN, b"[" * 100_000): "its fields are no JSON object",
            parcel(JOIN, {"trainer_id": -1}): "its 'trainer_id' is no number from 0",
            parcel(PUT, bytes(8), units=1 << 61): "its units and numbers do not fit its size",
            piece(GET, [0]): "its type, 14, is out of turn",
        }.items():
            assert f"it sent a malformed message: {reason}" in peer.refusal(data)
        peer.send(parcel(JOIN, {}), Peer.MORE)
        assert "it has several parts" in peer.refusal(b"more")
        for change, reason in [
            ({"parameters": {"w": {"rows": -1, "columns": 1}}}, "parameter 'w': its 'rows' is no number"),
            ({"parameters": {"w": {"rows": 2**31 - 1, "columns": 2**31 - 1}}}, "more than the memory"),
            ({"optimizer": {"method": "adam", "schedule": "constant"}}, "adam cannot update sparse parameters"),
            ({"optimizer": []}, "names no optimizer"),
            ({"servers": 0}, "its 'servers' is no number"),
        ]:
            assert reason in peer.refusal(present(peer, TERMS | change))
        generator = random.Random(2)
        for _ in range(300):
            data = bytearray(piece(GRADIENT, [0], [1, 2, 3]))
            data[generator.randrange(len(data))] = generator.randrange(256)
            assert "malformed" in peer.refusal(bytes(data))
    assert cluster.finish([cluster.train()])[1].count("refused a trainer") == 100


def test_a_member_s_nonsense_ends_the_run_with_its_name(cluster):
    step = parcel(STEP, {"samples": 1, "pass": 0})
    cases = {
        piece(GET, [1]): "that port does not have unit 1",
        piece(GET, [-1], parameter=1): "that port does not have unit -1",
        piece(GET, [0], parameter=2): "there is no parameter 2",
        piece(GET, [0], plane=1): "its parameter has no plane 1",
        piece(GET, []): "it has 0 units",
        piece(GRADIENT, [0], [1, 2]): "its 2 numbers do not fit its units",
        piece(PUT, [0], [1, 2, 3]): "its type, 15, is out of turn",
        parcel(END, {}): "its step ends before its gradient is whole",
    }
    for server, (data, reason) in zip(cluster.serve(count=len(cases), trainers=1), cases.items(), strict=True):
        with closing(Peer.as_trainer(server.port)) as peer:
            peer.ask(present(peer, TERMS))
            peer.ask(piece(PUT, [0], [1, 1, 1]))
            peer.ask(parcel(START, {"counts": COUNTS}))
            peer.send(step)
            values = peer.ask(piece(GRADIENT, [0], [2, 4, 6]), VALUES)
            assert numpy.frombuffer(values, "<f4", offset=8).tolist() == [0, -1, -2]
            peer.ask(parcel(END, {}))
            peer.send(step)
            expected = f"trainer 0 at 127.0.0.1 failed: it sent a malformed message: {reason}"
            assert peer.refusal(data) == expected
        assert server.error() == f"connection closed: {expected}"


@pytest.mark.parametrize(
    ("secret", "reply", "error"),
    [
        ("guess", None, "has not proven that it knows the secret"),
        ("", b"junk", "sent a malformed message: it is not one of Stoker's"),
        ("", piece(VALUES, [10**12], [1]), "sent a malformed message: that port does not have unit"),
        ("", parcel(FAILURE, {"reason": "\x1b[2J"}), r"connection closed: \x1b[2J"),
    ],
    ids=["secret", "junk", "unit", "escape"],
)
def test_a_trainer_distrusts_its_server(cluster, secret, reply, error):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(PATIENCE)
        node = Node(cluster.stoker, *cluster.trainer.words(f"--pservers=127.0.0.1:{listener.getsockname()[1]}"))
        with closing(Peer.as_server(listener)) as peer:
            proof = prove(secret, "server", peer.receive()[1]["challenge"])
            counts = {"num_gradient_servers": 1, "trainer_id": 0, "ports_num": 1, "ports_num_for_sparse": 0}
            peer.send(parcel(ANSWER, counts | {"proof": proof}))
            if reply:
                assert peer.receive()[0] == MODEL
                peer.send(parcel(ANSWER, {}))
                assert peer.receive()[0] == PUT
                peer.send(reply)
            assert error in node.error()


@pytest.mark.parametrize("victim", ["trainer", "server"])
def test_a_dead_peer_ends_even_a_trainer_that_waits_for_data(cluster, victim):
    cluster.trainer.write("hold")
    servers = cluster.serve(count=2)
    trainers = cluster.train_all(*ENDLESS)
    for trainer in trainers:
        trainer.says("Pass=0")
    dead = (trainers if victim == "trainer" else servers).pop()
    name = "trainer 1 at 127.0.0.1" if victim == "trainer" else f"server 127.0.0.1:{dead.port}"
    dead.process.kill()
    for node in (*trainers, *servers):
        assert node.error() == f"connection closed: {name} has died, or was silent for 30 s"


def test_a_server_that_stands_still_is_named(cluster):
    servers = cluster.serve(count=2)
    trainers = cluster.train_all(*ENDLESS, "--peer_timeout=5")
    trainers[1].says("Pass=0")
    servers[1].process.send_signal(signal.SIGSTOP)
    for node in (*trainers, servers[0]):
        assert f"server 127.0.0.1:{servers[1].port} has died, or was silent for 5 s" in node.error()


def test_a_trainer_s_own_error_reaches_all(cluster):
    cluster.trainer.write("fail")
    (server,) = cluster.serve()
    first, second = cluster.train_all(*ENDLESS)
    assert "a bad file" in second.error()
    for node in (first, server):
        assert node.error() == f"connection closed: trainer 1 at 127.0.0.1 failed: {second.error()}"


def test_peers_that_do_not_come_and_mistakes_in_the_flags(cluster):
    (server,) = cluster.serve("--join_timeout=1", trainers=3)
    taken = ["pserver", "--nics=127.0.0.1", f"--port={server.port}"]
    assert "Address already in use; choose another --port" in cluster.stoker.fail(*taken)
    trainer = cluster.train("--trainer_id=1")
    for node in (trainer, server):
        assert "trainers 0, 2 did not join within 1 s of the first; start all 3" in node.error()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        error = cluster.trainer.fail("--local=false", f"--port={port}", "--join_timeout=1")
    assert error.startswith(f"server 127.0.0.1:{port} could not be reached within 1 s; start `stoker pserver`")
    error = cluster.stoker.fail("pserver", "--nics=xgbe0", status=2)
    assert "--nics names 'xgbe0', and this machine has only lo (127.0.0.1)" in error
    assert "2 ports do not fit" in cluster.stoker.fail("pserver", "--port=65535", "--ports_num=2", status=2)
