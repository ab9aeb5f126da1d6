"""Finds its own entry in the rank table, as HCCL would, and then fits the slope of y = 3x."""

import json
import os
import sys

with open(os.environ["RANK_TABLE_FILE"]) as file:
    servers = json.load(file)["server_list"]
devices = {device["rank_id"]: device for server in servers for device in server["device"]}
rank = os.environ["RANK_ID"]
if len(devices) != int(os.environ["RANK_SIZE"]) or devices[rank]["device_id"] != os.environ["DEVICE_ID"]:
    sys.exit("the rank table does not describe this process")

epochs, rate = int(sys.argv[1]), float(sys.argv[2])
slope = 0.0
for _ in range(epochs):
    slope -= rate * sum((slope * x - 3 * x) * x for x in (0.5, 1.0))
print(f"rank {rank} on device {devices[rank]['device_id']}: slope {slope:.3f}")
