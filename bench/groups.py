"""Every group of measurements, in the order in which they run."""

import checks
import cluster
import console
import curves
import datasets
import diagnosis
import frameworks
import gangs
import home_files
import idling
import images
import logs
import masking
import packages
import pages
import pservers
import remote
import scheduling
import starts
import storage
import sweeps
import trainer
import watching

# By the peer that each has in its second column.
TABLES = {
    "tsp": starts.MEASUREMENTS | idling.MEASUREMENTS | logs.MEASUREMENTS | packages.MEASUREMENTS,
    "torchrun": gangs.MEASUREMENTS,
    "--no-check": checks.MEASUREMENTS,
    "awk": curves.MEASUREMENTS,
    "xargs": sweeps.MEASUREMENTS | scheduling.MEASUREMENTS,
    "Direct": pages.MEASUREMENTS,
    "Peer": storage.MEASUREMENTS
    | home_files.MEASUREMENTS
    | datasets.MEASUREMENTS
    | diagnosis.MEASUREMENTS
    | watching.MEASUREMENTS
    | masking.MEASUREMENTS
    | console.MEASUREMENTS,
    "PyTorch": trainer.MEASUREMENTS,
    "DDP, TCP or dense": pservers.MEASUREMENTS,
}
NAMES = [name for table in TABLES.values() for name in table]

# These need root. Each has a flag of its own, and starts the PARTS of the tests' lab with its CONFIGURATION.
LAB_SUBJECTS = {
    "remote": (remote, "Slurm, SSH and Docker jobs"),
    "kubernetes": (cluster, "Kubernetes jobs"),
    "frameworks": (frameworks, "jobs in frameworks"),
    "images": (images, "saving a container"),
}
