"""The three ways to install, each in a bare system that sees neither the checkout nor this machine's libraries."""

import re
import shutil
import subprocess

import pytest

from harness import BINARY, REPOSITORY

pytestmark = [pytest.mark.extended("root"), pytest.mark.unsanitized, pytest.mark.xdist_group("install")]

BUILD = BINARY.parent.parent
TOOLS = REPOSITORY / "tests/install"
GPU_LIBRARIES = {"libOpenCL.so.1", "libclblast.so.1"}


def run(*command):
    result = subprocess.run(
        command, check=False, capture_output=True, text=True, stdin=subprocess.DEVNULL, cwd="/"
    )
    assert result.returncode == 0, f"{command}\n{result.stdout[-6000:]}\n{result.stderr[-6000:]}"
    return result.stdout.strip()


def named_libraries():
    """From the programs themselves, whereas the packages go by the source."""
    programs = BINARY.read_bytes() + BINARY.with_name("stoker-train").read_bytes()
    names = {name.decode() for name in re.findall(rb"(?<=\0)lib[\w+.-]+\.so\.[\d.]+(?=\0)", programs)}
    assert {"libsqlite3.so.0", "libcurl.so.4", "libopenblas.so.0"} <= names
    return names


class System:
    def __init__(self, folder):
        self.folder = folder

    def make(self, *how):
        run(TOOLS / "debian", how[0], self.folder, *how[1:])

    def receive(self, package, libraries):
        (self.folder / "packages").mkdir(exist_ok=True)
        shutil.copy(package, self.folder / "packages")
        shutil.copy(TOOLS / "checks", self.folder)
        (self.folder / "packages/libraries").write_text("\n".join(libraries))

    def check(self, *arguments):
        run(TOOLS / "debian", "enter", self.folder, "/checks", *arguments)


@pytest.fixture
def make_system(tmp_path):
    yield lambda name="system": System(tmp_path / name)
    shutil.rmtree(tmp_path)


def test_the_tarball_needs_nothing_of_a_bare_system_and_runs_from_anywhere(make_system, tmp_path):
    system = make_system()
    system.make("borrow")
    system.receive(run(REPOSITORY / "packaging/tarball/make", BUILD, tmp_path), named_libraries())
    system.check("tarball")


def test_the_deb_and_an_installed_prefix_need_only_what_the_deb_depends_on(make_system, tmp_path):
    deb = run(REPOSITORY / "packaging/deb/make", BUILD, tmp_path)
    system = make_system()
    system.make("borrow", run("dpkg-deb", "--field", deb, "Depends"))
    system.receive(deb, named_libraries() - GPU_LIBRARIES)
    system.check("deb")

    run("cmake", "--install", BUILD, "--prefix", system.folder / "opt/any prefix")
    system.check("prefix", "/opt/any prefix")


@pytest.mark.long
def test_a_newcomer_runs_the_readmes_commands_and_makes_packages_that_work(make_system):
    """With nothing from this machine: both systems, and all that is installed in them, come from its mirror."""
    builder, user = make_system("builder"), make_system("user")
    builder.make("bootstrap")
    run("cp", "--archive", builder.folder, user.folder)
    for command in ("scripts/demo", "scripts/test", "scripts/package"):
        run(TOOLS / "newcomer", builder.folder, command)

    packages = builder.folder / "home/newcomer/stoker/build/packages"
    user.receive(next(packages.glob("*.tar.gz")), named_libraries())
    user.check("tarball")
    user.receive(next(packages.glob("*.deb")), named_libraries() - GPU_LIBRARIES)
    install = (
        "apt-get update && apt-get install --yes --no-install-recommends /packages/*.deb && dpkg --purge stoker"
    )
    run(TOOLS / "debian", "enter", "--online", user.folder, "sh", "-c", install)
    user.check("deb")


@pytest.mark.long
def test_on_systemd_an_upgrade_of_the_deb_restarts_a_teams_server_and_spares_its_jobs():
    assert "ok      package" in run(REPOSITORY / "tests/vm/run", "package")
