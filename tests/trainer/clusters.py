"""Runs trainers and parameter servers side by side, and speaks their protocol."""

import hmac
import itertools
import json
import re
import socket
import struct

import numpy

from harness import PATIENCE
from harness.driver import SANITIZER_REPORT
from harness.waiting import wait_until
from training import CONFIG_HEAD, PROVIDER_HEAD

# `parts` are the lengths of the entries. With `merged`, each batch is the trainers' batches of one step.
CONFIG = (
    CONFIG_HEAD
    + """
parts = [int(length) for length in get_config_arg("parts", str, "40+40").split("+")]
merged = get_config_arg("merged", bool, False)
define_py_data_sources2(
    [list(enumerate(parts))] if merged else [[part] for part in enumerate(parts)],
    [[(9, 8)]], "provider", "process", {"is_merged": merged})
methods = {"adam": AdamOptimizer(), "adagrad": AdaGradOptimizer(), "momentum": MomentumOptimizer(0.9)}
settings(
    batch_size=4,
    learning_rate=0.02,
    learning_rate_decay_a=0.01,
    learning_rate_decay_b=0.5,
    learning_method=methods[get_config_arg("method", str, "momentum")],
    regularization=L2Regularization(get_config_arg("l2", float, 0.0)),
    model_average=ModelAverage(get_config_arg("average", float, 0.0), 7),
    is_async=get_config_arg("is_async", bool, False),
)
sparse = get_config_arg("sparse", bool, False)
words = data_layer("words", 300)
table = ParamAttr(name="table", sparse_update=sparse)
def step(word):
    inner = ParamAttr(name="inner", sparse_update=sparse)
    return mixed_layer(8, [table_projection(word, param_attr=inner), full_matrix_projection(memory("m", 8))], "m")
pooled = [pooling_layer(embedding_layer(words, 12, param_attr=table)), last_seq(recurrent_group(step, words))]
bag = fc_layer(data_layer("bag", 50), 6, param_attr=ParamAttr(name="bag", sparse_update=sparse))
frozen = fc_layer(concat_layer([*pooled, bag]), 26, param_attr=ParamAttr(name="frozen", is_static=True))
hidden = fc_layer(frozen, get_config_arg("hidden", int, 150), name="hidden")
outputs(classification_cost(fc_layer(hidden, 2, SoftmaxActivation()), data_layer("label", 2)))
"""
)
# From its third pass on, it stands still while there is a file named `hold`.
PROVIDER = (
    PROVIDER_HEAD
    + """
import os, random, time

def start(settings, is_merged, is_train, **others):
    settings.is_merged, settings.is_train, settings.passes, settings.batch = is_merged, is_train, 0, None

def sample(part, index):
    generator = random.Random(part * 1000 + index)
    words = [generator.randrange(300) for _ in range(generator.randrange(1, 5))]
    return {"words": words, "bag": [index % 2, generator.randrange(2, 50)], "label": index % 2}

types = {"words": integer_value_sequence(300), "bag": sparse_binary_vector(50), "label": integer_value(2)}

# The last sample of a step fills its batch.
@provider(types, should_shuffle=False, init_hook=start, calc_batch_size=lambda sample: sample["weight"])
def process(settings, parts):
    settings.passes += settings.is_train
    while settings.passes > 2 and os.path.exists("hold"):
        time.sleep(0.05)
    if settings.passes > 2 and os.path.exists("fail") and parts[0][0] == 1:
        raise ValueError("a bad file")
    for first in range(0, max(length for _, length in parts), 4):
        step = [sample(part, index) for part, length in parts for index in range(first, min(first + 4, length))]
        for each in step:
            yield each | {"weight": 4 * (each is step[-1])}
"""
)
JOIN, MODEL, START, STEP, END, FAILURE, ANSWER, PULSE, GET, PUT, GRADIENT, VALUES = (
    1,
    2,
    3,
    4,
    5,
    10,
    11,
    13,
    14,
    15,
    16,
    17,
)


def assert_same(parameters, others):
    assert parameters.keys() == others.keys()
    for name, values in parameters.items():
        numpy.testing.assert_allclose(values, others[name], rtol=0, atol=1e-4, err_msg=name)


class Node:
    """A trainer or a server that runs."""

    numbers = itertools.count()

    def __init__(self, stoker, *words, **options):
        self.path = stoker.root / f"node-{next(self.numbers)}.txt"
        with self.path.open("w") as log:
            self.process = stoker.spawn(*words, stdout=log, stderr=log, **options)

    @property
    def log(self):
        return self.path.read_text()

    def says(self, pattern):
        def search():
            has_ended = self.process.poll() is not None
            match = re.search(pattern, self.log, re.MULTILINE)
            assert match or not has_ended, self.log
            return match

        return wait_until(search, pattern)

    @property
    def port(self):
        return int(self.says(r"Listening on ports? (\d+)")[1])

    def end(self, status=0, timeout=PATIENCE):
        """Returns the log."""
        assert self.process.wait(timeout) == status, self.log
        assert not SANITIZER_REPORT.search(self.log.encode()), self.log
        return self.log

    def error(self):
        self.end(1)
        return self.says(r"^stoker: (.*)")[1]


class Cluster:
    """On loopback, with the model above."""

    def __init__(self, trainer):
        self.trainer = trainer
        self.stoker = trainer.stoker
        self.servers = []
        trainer.write("config.py", CONFIG)
        trainer.write("provider.py", PROVIDER)

    def serve(self, *flags, count=1, trainers=2, **options):
        words = ["pserver", "--port=0", "--nics=127.0.0.1", f"--num_gradient_servers={trainers}", *flags]
        self.servers = [Node(self.stoker, *words, **options) for _ in range(count)]
        return self.servers

    def train(self, *flags, **options):
        servers = ",".join(f"127.0.0.1:{server.port}" for server in self.servers)
        words = self.trainer.words(f"--pservers={servers}", "--split_train_list", "--num_passes=2", *flags)
        return Node(self.stoker, *words, **options)

    def train_all(self, *flags, trainers=2):
        return [self.train(f"--trainer_id={number}", *flags) for number in range(trainers)]

    def finish(self, trainers):
        return [node.end() for node in (*trainers, *self.servers)]

    def alone(self, arguments="", passes=2):
        """What one process saves after as many passes, with all trainers' batches as one."""
        self.trainer.train(f"--config_args=merged=1,{arguments}", f"--num_passes={passes}", "--save_dir=alone")
        return self.trainer.saved(f"alone/pass-{passes - 1:05}")


def parcel(kind, body=b"", version=1, parameter=0, plane=0, units=0):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return struct.pack("<4sHHIIQQ", b"stps", version, kind, parameter, plane, units, len(body)) + body


def piece(kind, units, numbers=(), **header):
    body = numpy.array(units, "<i8").tobytes() + numpy.array(numbers, "<f4").tobytes()
    return parcel(kind, body, units=len(units), **header)


def prove(secret, purpose, challenge=""):
    return hmac.new(secret.encode(), f"{purpose} {challenge}".encode(), "sha256").hexdigest()


class Peer:
    """One end of a connection, in ZeroMQ's wire format (ZMTP 3.0) with the mechanism PLAIN."""

    MORE, LONG, COMMAND = 1, 2, 4

    def __init__(self, connection):
        self.connection = connection
        connection.settimeout(PATIENCE)
        connection.sendall((b"\xff" + bytes(8) + b"\x7f\x03\x00PLAIN").ljust(64, b"\0"))
        self.read(64)

    @classmethod
    def as_trainer(cls, port, secret=""):
        peer = cls(socket.create_connection(("127.0.0.1", port)))
        peer.shake(b"\x05HELLO\x01u\x40" + prove(secret, "gate").encode())
        peer.shake(b"\x08INITIATE\x0bSocket-Type\0\0\0\x06DEALER")
        return peer

    @classmethod
    def as_server(cls, listener):
        peer = cls(listener.accept()[0])
        peer.frame()
        peer.shake(b"\x07WELCOME")
        peer.send(b"\x05READY\x0bSocket-Type\0\0\0\x06ROUTER", cls.COMMAND)
        return peer

    def close(self):
        self.connection.close()

    def read(self, size):
        data = b""
        while len(data) < size:
            data += (more := self.connection.recv(size - len(data)))
            assert more, "the connection was closed"
        return data

    def frame(self):
        flags = self.read(1)[0]
        return flags, self.read(int.from_bytes(self.read(8 if flags & self.LONG else 1), "big"))

    def send(self, data, flags=0):
        self.connection.sendall(struct.pack(">BQ", flags | self.LONG, len(data)) + data)

    def shake(self, command):
        self.send(command, self.COMMAND)
        self.frame()

    def receive(self):
        """The next parcel's type, and its fields or else its body."""
        while True:
            flags, data = self.frame()
            if not flags & self.COMMAND and (kind := data[6]) != PULSE:
                return kind, json.loads(data[32:]) if kind < GET else data[32:]

    def ask(self, data, expected=ANSWER):
        self.send(data)
        kind, content = self.receive()
        assert kind == expected, content
        return content

    def refusal(self, data):
        return self.ask(data, FAILURE)["reason"]
