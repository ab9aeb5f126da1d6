"""Keeps the tests' Ray from reaching out. scripts/setup puts this among its packages, for all its processes.

Ray asks a cloud's metadata service where it runs, and learns its own address from the route to a public one.
"""

import os
import sys
from importlib.machinery import PathFinder


def look_towards_the_head(module):
    original = module.node_ip_address_from_perspective
    head = os.environ.get("RAY_ADDRESS", "")
    if ":" not in head:
        head = os.environ.get("STOKER_RAY_HEAD_ADDRESS", "127.0.0.1") + ":1"
    module.node_ip_address_from_perspective = lambda address=None: original(address or head)


def ask_no_cloud(module):
    module.get_cloud_from_metadata_requests = lambda: "unknown"


CHANGES = {"ray._common.network_utils": look_towards_the_head, "ray._common.usage.usage_lib": ask_no_cloud}


class Changer:
    @staticmethod
    def find_spec(name, path, _target=None):
        if name not in CHANGES:
            return None
        found = PathFinder.find_spec(name, path)
        execute = found.loader.exec_module
        found.loader.exec_module = lambda module: (execute(module), CHANGES[name](module))
        return found


sys.meta_path.insert(0, Changer)
