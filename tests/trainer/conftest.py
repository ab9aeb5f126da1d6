"""The fixture of the trainer's tests."""

import pytest

pytest.register_assert_rewrite("training")

from training import Trainer  # noqa: E402


@pytest.fixture
def trainer(make_stoker):
    return Trainer(make_stoker(cgroups=False))


def pytest_collection_modifyitems(config, items):
    """Tests whose names end in _at_length run only with --long."""
    if not config.getoption("--long"):
        long = [item for item in items if getattr(item, "originalname", "").endswith("_at_length")]
        config.hook.pytest_deselected(items=long)
        items[:] = [item for item in items if item not in long]
