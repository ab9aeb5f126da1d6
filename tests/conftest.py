"""Fixtures and options for the tests that drive the real binary: $STOKER_BIN, else build/bin/stoker.

A test marked `extended` needs more than a plain machine, and is deselected unless --all is given. The marker
names what it needs, as in `@pytest.mark.extended("root")`. Under --all a test whose need is not met is
deselected too, with a line that says so, except in CI ($CI is set), where it fails unless what it needs has no
build for this processor.
"""

import os
import platform
import signal
from contextlib import ExitStack, closing

import pytest

pytest.register_assert_rewrite("harness")

from harness import BINARY, Stoker, browser  # noqa: E402
from harness.hosts import Host  # noqa: E402
from harness.lab import APPTAINER, FRAMEWORKS, KUBERNETES, RAY, Lab, LabStoker, is_installed  # noqa: E402
from harness.notebook import JUPYTER  # noqa: E402
from harness.storage import SEAWEEDFS, ObjectStore  # noqa: E402
from harness.team import Team  # noqa: E402

# A run that was started in the background ignores SIGINT, and so would every command that it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

NEEDS = {
    "root": lambda: os.geteuid() == 0,
    "lab": lambda: os.geteuid() == 0 and is_installed(),
    "apptainer": lambda: os.access(APPTAINER, os.X_OK),
    "browser": browser.is_installed,
    "frameworks": (FRAMEWORKS / "installed").exists,
    "jupyter": (JUPYTER / "installed").exists,
    "kubernetes": (KUBERNETES / "installed").exists,
    "opencl": lambda: os.path.exists("/etc/OpenCL/vendors/pocl.icd") and os.path.exists("/usr/bin/clang"),
    "py-spy": (FRAMEWORKS.with_name("tools") / "bin/py-spy").exists,
    "ray": (RAY / "installed").exists,
    "seaweedfs": (SEAWEEDFS / "installed").exists,
    "uv": lambda: os.access(os.environ.get("STOKER_TEST_UV", ""), os.X_OK),
    "old-python": lambda: os.access(os.environ.get("STOKER_TEST_OLD_PYTHON", ""), os.X_OK),
}
NOT_BUILT_HERE = set() if platform.machine() == "x86_64" else {"frameworks", "kubernetes", "ray", "seaweedfs"}


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the tests marked `extended`")
    parser.addoption(
        "--long", action="store_true", help="also run the tests marked `long`, and lengthen the chaos run"
    )


def pytest_configure(config):
    """Names the run's lab, which workers learn from their environment. A lab that the user names is kept."""
    if "STOKER_TEST_LAB" not in os.environ:
        lab = Lab()
        os.environ["STOKER_TEST_LAB"] = str(lab.folder)
        config.add_cleanup(lab.close)


def pytest_report_header(config):
    lines = [f"binary: {BINARY}"]
    if config.getoption("--all"):
        lines += [f"not available to extended tests: {need}" for need, is_met in NEEDS.items() if not is_met()]
    return lines


def unmet_needs(item):
    return [need for marker in item.iter_markers("extended") for need in marker.args if not NEEDS[need]()]


def is_selected(item):
    if item.get_closest_marker("long") and not item.config.getoption("--long"):
        return False
    if not item.get_closest_marker("extended"):
        return True
    unmet = unmet_needs(item)
    is_demanded = bool(os.environ.get("CI")) and NOT_BUILT_HERE.isdisjoint(unmet)
    return item.config.getoption("--all") and (is_demanded or not unmet)


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not is_selected(item)])
    items[:] = filter(is_selected, items)


def pytest_runtest_setup(item):
    if missing := unmet_needs(item):
        pytest.fail(f"CI must provide: {', '.join(missing)}", pytrace=False)


@pytest.fixture
def cleanups():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def make_host(cleanups):
    """Makes stand-ins for other hosts; needs root."""
    return lambda: cleanups.enter_context(closing(Host()))


@pytest.fixture
def make_stoker(tmp_path, make_host):
    """Makes homes, taking the options of Stoker(). They are closed before the hosts that they may be on."""
    with ExitStack() as homes:
        yield lambda **options: homes.enter_context(closing(Stoker(tmp_path, **options)))


@pytest.fixture
def stoker(make_stoker):
    """A home of its own, whose commands run in `tmp_path`."""
    return make_stoker()


@pytest.fixture(scope="session")
def store():
    """An object store that a worker's tests share; needs "seaweedfs"."""
    with closing(ObjectStore()) as store:
        store.wait_until_ready()
        yield store


@pytest.fixture(scope="session")
def lab():
    """The lab that the whole run shares; see harness/lab.py."""
    return Lab(os.environ["STOKER_TEST_LAB"])


@pytest.fixture
def own_lab():
    """A lab for one test, which may harm it."""
    with closing(Lab()) as lab:
        yield lab


@pytest.fixture
def stoker_on(lab, request):
    """Makes homes in a lab, taking the options of LabStoker(). It is `own_lab`, if the test has one."""
    chosen = request.getfixturevalue("own_lab") if "own_lab" in request.fixturenames else lab
    with ExitStack() as homes:
        yield lambda target, **options: homes.enter_context(closing(LabStoker(chosen, target, **options)))


@pytest.fixture
def team_on(lab):
    """Makes teams' servers in the lab, taking the options of Team(); see harness/team.py."""
    with ExitStack() as teams:
        yield lambda target, **options: teams.enter_context(closing(Team(lab, target))).start(**options)
