"""What the tests share: a driver for the real binary, an API client, and views of processes and cgroups."""

from harness.api import Api, Response
from harness.driver import BINARY, ENDED, REPOSITORY, RUNNER, Stoker
from harness.waiting import PATIENCE, wait_until

__all__ = ["BINARY", "ENDED", "PATIENCE", "REPOSITORY", "RUNNER", "Api", "Response", "Stoker", "wait_until"]
