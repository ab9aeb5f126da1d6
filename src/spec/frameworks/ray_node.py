"""One node of a Ray framework. It needs only the standard library, and takes its settings from ray.c's variables.

start               starts Ray, and prints code for the task's shell; the head waits for all nodes
watch               exits 1 once a part of Ray on this node has died
end                 kills Ray's parts on this node, as those two do when they fail
submit ID FOLDER    has Ray start a runner on the task folder, and waits for its claim; exits 3 if Ray refuses
port                prints the dashboard's port
"""

from __future__ import annotations

import contextlib
import hashlib
import http.client
import json
import os
import select
import shlex
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any, NamedTuple

START_OPTIONS = {
    "raylet": "--node-manager-port",
    "objects": "--object-manager-port",
    "agent": "--dashboard-agent-listen-port",
    "agent-grpc": "--dashboard-agent-grpc-port",
    "metrics": "--metrics-export-port",
    "environments": "--runtime-env-agent-port",
}
HEAD_OPTIONS = {"gcs": "--port", "dashboard": "--dashboard-port", "client": "--ray-client-server-port"}
HEAD_VARIABLES = {"dashboard-metrics": "DASHBOARD_METRIC_PORT", "autoscaler-metrics": "AUTOSCALER_METRIC_PORT"}
PORT_NAMES = (*START_OPTIONS, *HEAD_OPTIONS, *HEAD_VARIABLES)
# The dashboard starts ten Pythons at once. On a busy node or a slow file system, Ray's own limits are too short.
SLOW_START_VARIABLES = {
    "RAY_DASHBOARD_STARTUP_TIMEOUT_S": "300",
    "RAY_DASHBOARD_SUBPROCESS_MODULE_WAIT_READY_TIMEOUT": "300",
}

GROUP_VARIABLE = "STOKER_RAY_GROUP"  # the process group of Ray's parts
LOOPBACK = "127.0.0.1"
REQUEST_SECONDS = 60
TRIES = 3
ANSWER_LIMIT = 64 * 1024 * 1024
COMPLAINT_LIMIT = 16 * 1024
RAYLET_IS_LATE = "node timed out during startup"


class Node(NamedTuple):
    address: str
    ports: dict[str, int]

    def endpoint(self, port: str) -> tuple[str, int]:
        return (LOOPBACK if port == "dashboard" else self.address, self.ports[port])


def read_node(prefix: str) -> Node:
    address = os.environ[prefix + "ADDRESS"]
    # Given the usual address, a Ray of several nodes would look for one on the network.
    if address == LOOPBACK and SIZE > 1:
        address = "127.0.0.2"
    ports = os.environ[prefix + "PORTS"].split()
    return Node(address, {PORT_NAMES[index]: int(port) for index, port in enumerate(ports)})


SIZE = int(os.environ["STOKER_SIZE"])
IS_HEAD = os.environ["STOKER_RANK"] == "0"
HEAD = read_node("STOKER_RAY_HEAD_")
OWN = HEAD if IS_HEAD else read_node("STOKER_RAY_")
RUNNER = os.path.join(os.environ["STOKER_SCRATCH"], "ray", "stoker-runner")
# Ray uses the head's path on every node, and that must be short enough for its sockets.
TEMPORARY = "/tmp/stoker-ray-" + hashlib.sha256(os.environ["RAY_AUTH_TOKEN"].encode()).hexdigest()[:12]


def ask(method: str, path: str, body: object = None) -> tuple[int, Any]:
    """Returns the dashboard's status, and its answer: as JSON if that is 200, else as text."""
    headers = {"Authorization": "Bearer " + os.environ["RAY_AUTH_TOKEN"], "Content-Type": "application/json"}
    with contextlib.closing(http.client.HTTPConnection(*HEAD.endpoint("dashboard"), REQUEST_SECONDS)) as dashboard:
        dashboard.request(method, path, None if body is None else json.dumps(body), headers)
        response = dashboard.getresponse()
        text = response.read(ANSWER_LIMIT).decode(errors="replace")
    return response.status, json.loads(text) if response.status == http.client.OK else text


def connect(endpoint: tuple[str, int]) -> socket.socket | None:
    try:
        return socket.create_connection(endpoint, REQUEST_SECONDS)
    except OSError:
        return None


def listens(endpoint: tuple[str, int]) -> bool:
    connection = connect(endpoint)
    if connection:
        connection.close()
    return connection is not None


def wait_for(what: str, is_done: Callable[[], bool]) -> None:
    patience = int(os.environ["STOKER_RAY_PATIENCE"]) / 1000
    began = time.monotonic()
    while not is_done():
        if 0 < patience < time.monotonic() - began:
            sys.exit(f"waited for {what} for longer than start_timeout")
        time.sleep(0.1)


def link_temporary_folder() -> None:
    """In the task's scratch the folder is private, and goes with the task. Nodes on one host share one."""
    folder = os.path.join(os.environ["STOKER_SCRATCH"], "ray")
    os.mkdir(folder, 0o700)
    with contextlib.suppress(FileExistsError):
        os.symlink(folder, TEMPORARY)
    if os.lstat(TEMPORARY).st_uid != os.geteuid():
        sys.exit(f"{TEMPORARY} belongs to another user; launch the framework again")


def head_address() -> str:
    host = f"[{HEAD.address}]" if ":" in HEAD.address else HEAD.address
    return f"{host}:{HEAD.ports['gcs']}"


def start_command() -> list[str]:
    options = {**START_OPTIONS, **(HEAD_OPTIONS if IS_HEAD else {})}
    command = ["ray", "start", f"--node-ip-address={OWN.address}", "--min-worker-port=0", "--max-worker-port=0"]
    command += [f"{option}={OWN.ports[name]}" for name, option in options.items()]
    if IS_HEAD:
        command += [
            "--head",
            f"--temp-dir={TEMPORARY}",
            "--include-dashboard=true",
            f"--dashboard-host={LOOPBACK}",
        ]
    else:
        command.append(f"--address={head_address()}")
    return [*command, *json.loads(os.environ["STOKER_RAY_OPTIONS"])]


def raylet_complaint() -> str:
    """Of a raylet that has crashed, `ray start` says only that it timed out."""
    try:
        with open(os.path.join(TEMPORARY, "session_latest", "logs", "raylet.err"), errors="replace") as errors:
            return errors.read(COMPLAINT_LIMIT)
    except OSError:
        return ""


def try_to_start() -> tuple[int, str]:
    """Returns the status of `ray start`, and what it said."""
    ports = {variable: str(HEAD.ports[name]) for name, variable in HEAD_VARIABLES.items()}
    environment = {**SLOW_START_VARIABLES, **os.environ, **ports}
    with open(os.path.join(os.environ["STOKER_SCRATCH"], "ray-start.log"), "w+", errors="replace") as log:
        ray = subprocess.Popen(start_command(), stdout=log, stderr=log, env=environment, start_new_session=True)
        os.environ[GROUP_VARIABLE] = str(ray.pid)
        status = ray.wait()
        log.seek(0)
        return status, log.read(ANSWER_LIMIT)


def start_ray() -> None:
    """Ray gives its raylet a fixed 30 seconds. That is no reason to give up nodes that were long waited for."""
    for number in range(1, TRIES + 1):
        status, output = try_to_start()
        # What it says of a success is advice that does not apply here, such as to run `ray stop`.
        if status == 0:
            return
        complaint = f"{raylet_complaint()}{output}`ray start` exited with {status}"
        if number == TRIES or RAYLET_IS_LATE not in output:
            sys.exit(complaint)
        print(f"{complaint}; trying again", file=sys.stderr)
        kill_parts()
        wait_for("Ray's ports to be free", lambda: not any(listens(OWN.endpoint(name)) for name in OWN.ports))


def all_have_joined() -> bool:
    require_life()
    status, answer = ask("GET", f"/api/v0/nodes?limit={2 * SIZE}")
    nodes = answer["data"]["result"]["result"] if status == http.client.OK else []
    return sum(node["state"] == "ALIVE" for node in nodes) >= SIZE and listens(HEAD.endpoint("agent"))


def start() -> None:
    os.environ.pop(GROUP_VARIABLE, None)
    link_temporary_folder()
    os.symlink(os.environ["STOKER_RAY_RUNNER"], RUNNER)
    # The head's agent comes up only once its node is listed, and a worker must not be earlier.
    if not IS_HEAD:
        wait_for("Ray's head", lambda: listens(HEAD.endpoint("agent")))
    start_ray()
    if IS_HEAD:
        wait_for("Ray's nodes to join", all_have_joined)
        print(f"Ray is up with {SIZE} {'node' if SIZE == 1 else 'nodes'}", file=sys.stderr)
        print(f"export RAY_API_SERVER_ADDRESS=http://{LOOPBACK}:{HEAD.ports['dashboard']}")
    print(f"export RAY_ADDRESS={shlex.quote(head_address())} {GROUP_VARIABLE}={os.environ[GROUP_VARIABLE]}")
    # The shell may yet wait long for the other nodes, before it becomes the watch.
    print("""trap 'python3 -I -S "$STOKER_RAY_NODE" end; exit 143' TERM""")


def vital_parts() -> tuple[str, ...]:
    return ("gcs", "raylet", "dashboard") if IS_HEAD else ("raylet",)


def connect_to_part(part: str) -> socket.socket:
    connection = connect(OWN.endpoint(part))
    if not connection:
        sys.exit(f"Ray's {part} on this node has died")
    return connection


def require_life() -> None:
    for part in vital_parts():
        connect_to_part(part).close()


def is_closed(connection: socket.socket) -> bool:
    try:
        return not connection.recv(4096)
    except OSError:
        return True


def watch() -> None:
    """A part that dies closes its connections. One that has only tired of a silent caller takes a new one."""
    connections = {connect_to_part(part): part for part in vital_parts()}
    while True:
        for connection in filter(is_closed, select.select(list(connections), [], [])[0]):
            connection.close()
            time.sleep(0.002)
            part = connections.pop(connection)
            connections[connect_to_part(part)] = part


def refuse(why: str) -> None:
    require_life()
    print(why, file=sys.stderr)
    sys.exit(3)


def await_claim(submission: str, folder: str) -> dict[str, Any] | None:
    """Returns Ray's account of the job if that has ended with no claim."""
    records = os.path.join(folder, "records")
    while True:
        for _ in range(100):
            if os.path.exists(records):
                return None
            time.sleep(0.005)
        status, job = ask("GET", f"/api/jobs/{submission}")
        if (
            status == http.client.OK
            and job["status"] not in ("PENDING", "RUNNING")
            and not os.path.exists(records)
        ):
            return dict(job)


def send(submission: str, folder: str) -> None:
    """Safe to repeat, since Ray takes each id once."""
    # Ray kills its own child when it goes, and the job would have no grace. So a shell stays between them.
    entrypoint = f"{shlex.quote(RUNNER)} run {shlex.quote(folder)} --status; exit"
    status, answer = ask("POST", "/api/jobs/", {"submission_id": submission, "entrypoint": entrypoint})
    if status != http.client.OK and ask("GET", f"/api/jobs/{submission}")[0] != http.client.OK:
        refuse(f"Ray refused it: {answer.strip()[-1000:]}")


def submit(submission: str, folder: str) -> None:
    """Ray's supervisor of a job may crash as it starts. With no claim nothing has run, so it is sent again."""
    for number in range(1, TRIES + 1):
        send(submission, folder)
        ended = await_claim(submission, folder)
        if not ended:
            return
        if ended["status"] != "FAILED" or number == TRIES:
            refuse(f"Ray could not start it: {' '.join(str(ended['message']).split())}")
        ask("DELETE", f"/api/jobs/{submission}")


def kill_parts() -> None:
    """Given TERM, its parts would wait for one another, holding the nodes. They have nothing to save."""
    with contextlib.suppress(KeyError, OSError):
        os.killpg(int(os.environ[GROUP_VARIABLE]), signal.SIGKILL)


def end_ray() -> None:
    kill_parts()
    with contextlib.suppress(OSError):
        os.unlink(TEMPORARY)


def end_ray_unless_done(work: Callable[[], None]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    try:
        work()
    except BaseException:
        end_ray()
        raise


def main(verb: str, *arguments: str) -> None:
    if verb == "start":
        end_ray_unless_done(start)
    elif verb == "watch":
        end_ray_unless_done(watch)
    elif verb == "end":
        end_ray()
    elif verb == "port":
        print(HEAD.ports["dashboard"])
    else:
        submit(*arguments)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except (OSError, http.client.HTTPException) as error:
        sys.exit(f"cannot use Ray: {error}")
