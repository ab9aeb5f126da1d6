"""Runs a notebook job's JupyterLab: start_jupyter.py LAYER PAGE_FOLDER. Python 3.7 or later.

The server and its kernels take requests only on unix sockets in PAGE_FOLDER (wire/page.h), which no other user of
the node can enter. While the notebook is in use, this touches the scratch folder, which the runner's idle
limit watches.
"""

from __future__ import annotations

import json
import os
import shutil
import site
import sys
from pathlib import Path
from typing import Any

EXTENSION = "stoker-reminder"
LOOK_MILLISECONDS = 500

# The kernel is the job's own Python, so `%pip install` does there what `pip install` does in any job.
KERNEL_CODE = """import runpy, sys
sys.path.insert({position}, {site!a})
runpy.run_module("ipykernel_launcher", run_name="__main__", alter_sys=True)"""


def prepend(variable: str, folder: Path) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [str(folder), os.environ.get(variable)]))


def write_json(path: Path, value: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def use_layer(layer: dict[str, Any], data: Path) -> None:
    prefix = Path(layer["prefix"])
    sys.path.insert(0, layer["site"])
    site.addsitedir(layer["site"])
    prepend("JUPYTER_PATH", prefix / "share/jupyter")
    prepend("JUPYTER_CONFIG_PATH", prefix / "etc/jupyter")
    if "jupyterlab" in layer["added"]:
        os.environ["JUPYTERLAB_DIR"] = str(prefix / "share/jupyter/lab")
    if "ipykernel" in layer["added"]:
        # Last if it can be, so that it hides nothing that the user installs later.
        code = KERNEL_CODE.format(position=1 if layer["replaces"] else "len(sys.path)", site=layer["site"])
        kernel = {"display_name": "Python 3", "language": "python", "metadata": {"debugger": False}}
        argv = [sys.executable, "-c", code, "-f", "{connection_file}"]
        write_json(data / "kernels/python3/kernel.json", {"argv": argv, **kernel})


def add_extension(data: Path) -> None:
    folder = data / "labextensions" / EXTENSION
    build = {"load": "static/reminder.js", "extension": "./extension"}
    described = {"name": EXTENSION, "version": "1.0.0", "jupyterlab": {"extension": True, "_build": build}}
    write_json(folder / "package.json", described)
    (folder / "static").mkdir(exist_ok=True)
    shutil.copyfile(Path(__file__).with_name("reminder.js"), folder / "static/reminder.js")


def disable_news(config: Path) -> None:
    disabled = {"@jupyterlab/apputils-extension:announcements": True}
    write_json(config / "labconfig/page_config.json", {"disabledExtensions": disabled})


def find_home() -> None:
    """A container's user may have no home, and Jupyter keeps its settings in one."""
    if not os.access(os.path.expanduser("~"), os.W_OK):
        os.environ["HOME"] = os.environ.get("STOKER_USERHOME") or os.environ["STOKER_OUTPUT"]


class Activity:
    """A page that is only open is not in use: it reports keys and clicks by itself."""

    def __init__(self, server: Any, scratch: Path) -> None:
        self._server = server
        self._scratch = scratch
        self._times: list[object] | None = None

    def report(self) -> None:
        os.utime(self._scratch)

    def look(self) -> None:
        manager = self._server.kernel_manager
        kernels = [manager.get_kernel(name) for name in manager.list_kernel_ids()]
        times: list[object] = [getattr(kernel, "last_activity", None) for kernel in kernels]
        is_busy = any(getattr(kernel, "execution_state", None) == "busy" for kernel in kernels)
        terminals = getattr(self._server.web_app.settings.get("terminal_manager"), "terminals", None)
        if is_busy or terminals or times != self._times:
            self.report()
        self._times = times


def serve_reminder(server: Any, page: Path, activity: Activity) -> None:
    from jupyter_server.base.handlers import JupyterHandler
    from tornado.web import HTTPError

    file = page / "reminder"

    def answer(handler: Any) -> None:
        if not handler.current_user:
            raise HTTPError(403)
        if handler.get_argument("used", None):
            activity.report()
        try:
            handler.finish({"text": file.read_text(), "time": file.stat().st_mtime})
        except FileNotFoundError:
            handler.finish({"text": None})

    handler_class = type("ReminderHandler", (JupyterHandler,), {"get": answer})
    server.web_app.add_handlers(".*", [("/stoker/reminder", handler_class)])


def choose_settings(page: Path) -> list[str]:
    """As arguments, which win over the user's own configuration."""
    settings = {
        "ServerApp.sock": page / "socket",
        "ServerApp.root_dir": os.getcwd(),
        "ServerApp.base_url": "/",
        "ServerApp.open_browser": False,
        "ServerApp.allow_root": True,
        # Stoker checks the Host header, and says in X-Forwarded-Proto whether the browser uses TLS.
        "ServerApp.allow_remote_access": True,
        "ServerApp.trust_xheaders": True,
        "ServerApp.certfile": "",
        "ServerApp.keyfile": "",
        # On TCP, any user of the node could read all that a kernel prints.
        "KernelManager.transport": os.environ.get("STOKER_KERNEL_TRANSPORT", "ipc"),
        # These would reach out to the internet unasked.
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
    }
    return [f"--{name}={value}" for name, value in settings.items()]


def main() -> None:
    layer = json.loads(Path(sys.argv[1], "jupyter.json").read_text())
    folder = Path(sys.argv[2])
    # A socket's path may have only 107 bytes, and this one is short wherever the folder is.
    page = Path(f"/proc/{os.getpid()}/fd/{os.open(folder, os.O_RDONLY)}")
    token = os.environ.pop("STOKER_NOTEBOOK_TOKEN")
    find_home()
    if "site" in layer:
        use_layer(layer, folder / "data")
    add_extension(folder / "data")
    prepend("JUPYTER_PATH", folder / "data")
    disable_news(folder / "config")
    prepend("JUPYTER_CONFIG_PATH", folder / "config")
    os.environ["JUPYTER_RUNTIME_DIR"] = str(page / "run")

    from jupyterlab.labapp import LabApp
    from tornado.ioloop import PeriodicCallback

    # These are not the process's arguments, which other users could read.
    holder = "IdentityProvider" if int(sys.modules["jupyter_server"].version_info[0]) >= 2 else "ServerApp"
    server = LabApp.initialize_server(argv=[*choose_settings(page), f"--{holder}.token={token}"])
    # A browser would else keep a cookie of every past notebook for a month, and send them all.
    getattr(server, "identity_provider", server).cookie_options["expires_days"] = None
    activity = Activity(server, folder.parent)
    serve_reminder(server, page, activity)
    PeriodicCallback(activity.look, LOOK_MILLISECONDS).start()
    server.start()


if __name__ == "__main__":
    main()
