"""The fixture of the trainer's tests."""

import pytest

pytest.register_assert_rewrite("training", "clusters")

from clusters import Cluster  # noqa: E402
from training import Trainer  # noqa: E402


@pytest.fixture
def trainer(make_stoker):
    return Trainer(make_stoker(cgroups=False))


@pytest.fixture
def cluster(trainer):
    return Cluster(trainer)
