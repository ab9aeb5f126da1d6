"""A package's requirements and project are installed in layers before its command runs.

Nothing here needs a network: the tests build the wheels, and offer them through PIP_FIND_LINKS.
"""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import REPOSITORY, processes, wait_until
from harness.wheels import build_wheel

# The time goes to pip and uv, and test_conformance.py takes the same C through the sanitizers.
pytestmark = pytest.mark.unsanitized

SYSTEM_PYTHON = "/usr/bin/python3"
BUNDLED_WHEELS = Path("/usr/share/python-wheels")
CACHE = "cache/python/*"
NEEDS_UV = pytest.mark.extended("uv")
with_both_installers = pytest.mark.parametrize(
    "workshop", ["pip", pytest.param("uv", marks=NEEDS_UV)], indirect=True
)

# A build back end with no dependencies, which hands over a wheel that lies beside it.
BACKEND = """
import glob, os, shutil
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    return os.path.basename(shutil.copy(glob.glob("*.whl")[0], wheel_directory))
"""
BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'

# The body of a script that starts a worker, as torchrun does.
LAUNCHER = "import subprocess, sys\ndef main():\n    return subprocess.call([sys.executable] + sys.argv[1:])\n"


def values(*modules):
    """Shell code that prints each module's VALUE. It leaves the copy, so only what is installed counts."""
    listed = ", ".join(f"{module}.VALUE" for module in modules)
    return f"""cd / && python -c 'import {", ".join(modules)}; print(" ".join([{listed}]))'"""


def snapshot(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    return {path: path.stat().st_mtime_ns for path in files}


class Workshop:
    """A project in `project`, an offline index in `wheels`, and `tools` at the front of PATH."""

    def __init__(self, stoker, installer):
        self.stoker = stoker
        self.installer = installer
        self.own = stoker.work / "own"
        self.project, self.wheels, self.tools = (stoker.work / name for name in ("project", "wheels", "tools"))
        for folder in (self.project, self.wheels, self.tools):
            folder.mkdir()
        stoker.env |= {"PATH": f"{self.tools}:{stoker.env['PATH']}"}
        stoker.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(self.wheels)}
        if installer == "uv":
            (self.tools / "uv").symlink_to(os.environ["STOKER_TEST_UV"])
        else:
            stoker.env["STOKER_INSTALLER"] = "pip"

    def write(self, name, content=""):
        return self.stoker.write(self.project / name, content)

    def wheel(self, name, version="1.0", **options):
        return build_wheel(self.wheels, name, version, **options)

    def source(self, name, before_setup):
        """Offers a source distribution whose setup.py first runs this code."""
        self.stoker.env |= {"PIP_NO_BUILD_ISOLATION": "0", "UV_NO_BUILD_ISOLATION": "1"}
        folder = self.setup_py(f"../{name}-1.0", name, before_setup)
        with tarfile.open(self.wheels / f"{name}-1.0.tar.gz", "w:gz") as archive:
            archive.add(folder, folder.name)

    def setup_py(self, folder=".", name="mine", before="", **arguments):
        arguments |= {"name": name, "version": "1.0", "py_modules": [name]}
        self.write(f"{folder}/{name}.py", f"VALUE = {name!r}\n")
        code = f"{before}\nimport setuptools\nsetuptools.setup(**{arguments!r})\n"
        return self.write(f"{folder}/setup.py", code).parent

    def own_environment(self, *wheels, with_pip=True):
        """Makes `own`, a venv of the user's with these wheels in it. Returns its interpreter."""
        python = self.own / "bin/python"
        subprocess.run([SYSTEM_PYTHON, "-m", "venv", "--without-pip", self.own], check=True)
        if with_pip:
            self.unpack_into_own(max(BUNDLED_WHEELS.glob("pip-*.whl")))
        if wheels:
            install = [python, "-m", "pip", "install", "--no-index", "--no-deps"]
            subprocess.run([*install, *wheels], env=self.stoker.env, check=True)
        return str(python)

    def unpack_into_own(self, wheel):
        (site,) = self.own.glob("lib/*/site-packages")
        shutil.unpack_archive(wheel, site, "zip")

    def submit(self, run, **spec):
        return self.stoker.submit_spec(package=str(self.project), run=run, **spec)

    def run(self, run="true", **spec):
        """Runs a job that must succeed. Returns its output, and keeps its steps' outcomes in `steps`."""
        self.job = self.submit(run, **spec)
        output = self.stoker.succeed(self.job)
        self.steps = self.steps_of(self.job)
        return output.strip()

    def steps_of(self, job):
        log = self.stoker.logs(job).stderr
        return dict(re.findall(r"(?m)^stoker: (\S.*?)(?: \(\w+\))?: (built|cached|installed) in [\d.]+s$", log))

    def fail(self, **spec):
        """The log of a job whose installation must fail."""
        job = self.submit("echo started", **spec)
        ended, log = self.stoker.wait(job), self.stoker.logs(job)
        assert (ended["state"], ended["cause"], log.stdout) == ("failed", "setup", "")
        return log.stderr

    def ready_layers(self):
        return [ready.parent for ready in self.stoker.home.glob(f"{CACHE}/*/ready")]


@pytest.fixture
def workshop(stoker, request):
    return Workshop(stoker, getattr(request, "param", "pip"))


# What is installed, and where


@with_both_installers
def test_editing_code_reinstalls_only_the_project(workshop):
    workshop.wheel("listed")
    workshop.wheel("declared", "2.0")
    workshop.write("requirements.txt", "listed\n")
    workshop.setup_py(before="import listed", install_requires=["declared", "absent; python_version < '2'"])
    assert workshop.run("ls -A; " + values("listed", "declared", "mine")).split() == [
        *sorted(path.name for path in workshop.project.iterdir()),
        *["1.0", "2.0", "mine"],
    ]
    steps = [("requirements.txt", "built"), ("the project", "installed"), ("dependencies", "built")]
    assert list(workshop.steps.items()) == steps
    assert f"requirements.txt ({workshop.installer})" in workshop.stoker.logs(workshop.job).stderr

    workshop.write("mine.py", "VALUE = 'edited'\n")
    assert workshop.run(values("listed", "declared", "mine")) == "1.0 2.0 edited"
    assert workshop.steps == {"requirements.txt": "cached", "the project": "installed", "dependencies": "cached"}


@with_both_installers
def test_pyproject_is_installed_only_if_it_declares_a_project(workshop):
    workshop.write("pyproject.toml", "[tool.ruff]\nline-length = 100\n# [project]\n")
    workshop.run()
    assert workshop.steps == {}

    workshop.wheel("declared")
    build_wheel(workshop.project, "mine", "3.0", requires=["declared"])
    workshop.write("backend.py", BACKEND)
    workshop.write("pyproject.toml", BUILD_SYSTEM)
    assert workshop.run(values("mine", "declared")) == "3.0 1.0"


@with_both_installers
def test_an_isolated_build_gets_the_tools_it_names_and_not_those_below(workshop):
    workshop.wheel("tool", "1.0")
    workshop.wheel("tool", "2.0")
    workshop.write("requirements.txt", "tool==1.0\n")
    build_wheel(workshop.project, "mine")
    workshop.write("backend.py", "import tool\nassert tool.VALUE == '2.0'\n" + BACKEND)
    workshop.write("pyproject.toml", BUILD_SYSTEM.replace("[]", '["tool==2.0"]'))
    assert workshop.run(values("mine", "tool")) == "1.0 1.0"


@with_both_installers
def test_local_folders_and_their_extras_go_into_the_jobs_layer(workshop):
    workshop.wheel("plots")
    workshop.wheel("tables")
    extras = {"all": ["mine[Nice_Plots]"], "nice-plots": ["plots"], "unwanted": ["absent"]}
    workshop.setup_py(install_requires=["helper[tables]"], extras_require=extras)
    workshop.setup_py("libraries/my helper", "helper", extras_require={"tables": ["tables"]})
    workshop.setup_py("other", "other", install_requires=["absent"])
    workshop.write("requirements.txt", "-e .[all]\n./libraries/my helper\n./other ; python_version < '2'\n")
    edit = "echo \"VALUE = 'live'\" >mine.py; "
    assert workshop.run(edit + values("mine", "helper", "plots", "tables")) == "live helper 1.0 1.0"
    assert workshop.steps["dependencies"] == "built"


@with_both_installers
def test_the_interpreters_packages_stay_visible_and_untouched(workshop):
    vendor = build_wheel(workshop.stoker.work, "torch", "2.5.0a0+nv24.10", requires=["small"])
    python = workshop.own_environment(vendor, workshop.wheel("small"), workshop.wheel("old"))
    before = snapshot(workshop.own)
    workshop.wheel("torch", "9.0")
    workshop.wheel("old", "2.0")
    workshop.wheel("vision", requires=["torch>=2"])
    workshop.wheel("audio", requires=["torch"])
    workshop.write("requirements.txt", "vision\nold>=2\n")
    pip = "uv pip" if workshop.installer == "uv" else "pip"
    setup = f"{pip} install audio; pip uninstall --yes small"
    output = workshop.run(values("torch", "old", "vision", "audio", "small"), python=python, setup=setup)
    assert output == "2.5.0a0+nv24.10 2.0 1.0 1.0 1.0"
    assert snapshot(workshop.own) == before
    (layer,) = workshop.ready_layers()
    assert not list(layer.rglob("torch*"))


@with_both_installers
def test_settings_cannot_redirect_an_installation(workshop):
    elsewhere = workshop.stoker.work / "elsewhere"
    home = Path(workshop.stoker.env["HOME"])
    workshop.stoker.write(
        home / ".config/pip/pip.conf", f"[global]\ntarget = {elsewhere}\n[install]\nuser = yes\n"
    )
    workshop.stoker.env |= {"PIP_USER": "1", "PIP_TARGET": str(elsewhere), "PIP_PREFIX": str(elsewhere)}
    python = workshop.own_environment(with_pip=False)
    before = snapshot(workshop.own)
    workshop.stoker.env |= {"UV_SYSTEM_PYTHON": "1", "UV_PYTHON": python}
    workshop.wheel("listed")
    workshop.wheel("added")
    workshop.write("requirements.txt", "listed\n")
    setup = 'uv pip install --dry-run added 2>&1 | grep -F "$VIRTUAL_ENV"; ' if workshop.installer == "uv" else ""
    assert workshop.run(values("listed", "added"), python=python, setup=setup + "pip install added") == "1.0 1.0"
    assert workshop.steps["pip"] == "built"
    assert not elsewhere.exists()
    assert not list(home.glob(".local/lib"))
    assert snapshot(workshop.own) == before


def test_setup_installs_into_a_layer_that_no_other_job_sees(workshop):
    workshop.wheel("added")
    assert workshop.run(values("added"), setup="python3 -m pip install added") == "1.0"
    assert workshop.run(f"({values('added')}) || echo absent", setup="true") == "absent"


@with_both_installers
def test_commands_from_lower_layers_run_under_the_jobs_python(workshop):
    python = workshop.own_environment(workshop.wheel("base", code=LAUNCHER, script="base-run"))
    native = {"cached-1.0.data/scripts/native": '#!/bin/sh\necho "$1"\n'}
    workshop.wheel("cached", code=LAUNCHER, script="cached-run", files=native)
    workshop.wheel("top", code="print('top')")
    workshop.write("requirements.txt", "cached\n")
    run = 'base-run -m top; cached-run -m top; python "$(command -v cached-run)" -m top; native "a b"'
    assert workshop.run(run, python=python, setup="pip install top") == "top\ntop\ntop\na b"


@with_both_installers
def test_missing_build_tools_become_cached_layers(workshop):
    python = workshop.own_environment()
    before = snapshot(workshop.own)
    shutil.copy(max(BUNDLED_WHEELS.glob("setuptools-*.whl")), workshop.wheels)
    # Debian ships no wheel of `wheel`, so one is made of the installed files.
    installed = Path("/usr/lib/python3/dist-packages")
    files = {str(path.relative_to(installed)): path.read_text() for path in installed.glob("wheel/**/*.py")}
    commands = "[distutils.commands]\nbdist_wheel = wheel.bdist_wheel:bdist_wheel\n"
    workshop.wheel("wheel", files=files | {"wheel-1.0.dist-info/entry_points.txt": commands})
    workshop.setup_py()
    assert workshop.run(values("mine"), python=python) == "mine"
    assert workshop.steps["setuptools"] == "built"
    assert snapshot(workshop.own) == before


@pytest.mark.extended("old-python")
def test_a_python_without_venv(workshop):
    python = os.environ["STOKER_TEST_OLD_PYTHON"]
    workshop.wheel("listed", code=LAUNCHER, script="launch")
    workshop.wheel("declared")
    workshop.wheel("added")
    workshop.write("requirements.txt", "listed\n")
    workshop.setup_py(install_requires=["declared"], extras_require={"unwanted": ["absent"]})
    setup = "pip install added; python -m pip uninstall --yes listed"
    run = values("listed", "declared", "added", "mine") + "; launch -c 'import mine; print 2'; python2 -m mine"
    for outcome in ("built", "cached"):
        assert workshop.run(run, python=python, setup=setup) == "1.0 1.0 1.0 mine\n2"
        assert workshop.steps == {"requirements.txt": outcome, "the project": "installed", "dependencies": outcome}
    assert subprocess.run([python, "-c", "import added"], capture_output=True, check=False).returncode == 1


@with_both_installers
def test_paths_with_spaces_and_quotes(make_stoker, workshop):
    workshop.stoker, first = make_stoker(home_name='it\'s "$a" 家'), workshop.stoker
    workshop.stoker.env |= {
        name: value for name, value in first.env.items() if re.match("PIP|PATH|STOKER_I", name)
    }
    build_wheel(workshop.project / "my wheels", "listed", code=LAUNCHER, script="launch")
    workshop.write("requirements.txt", "--find-links 'my wheels'\nlisted\n")
    build_wheel(workshop.project, "mine")
    workshop.write("backend.py", BACKEND)
    workshop.write("pyproject.toml", BUILD_SYSTEM)
    assert workshop.run("launch -c 'import mine; print(mine.VALUE)'", env={"LC_ALL": "C"}) == "1.0"


def test_install_false_installs_nothing(workshop):
    workshop.write("requirements.txt", "absent\n")
    assert workshop.run("echo ran", install=False) == "ran"
    assert workshop.steps == {}


@NEEDS_UV
@pytest.mark.parametrize("workshop", ["uv"], indirect=True)
def test_pip_can_be_chosen_over_uv(workshop):
    workshop.wheel("listed")
    workshop.write("requirements.txt", "listed\n")
    workshop.run(env={"STOKER_INSTALLER": "pip"})
    assert "requirements.txt (pip): built" in workshop.stoker.logs(workshop.job).stderr


@with_both_installers
def test_index_settings_come_from_pips_files_and_from_requirements(workshop):
    for index, name in [("configured", "listed"), ("extra", "declared")]:
        wheel = build_wheel(workshop.stoker.work / index / name, name)
        wheel.with_name("index.html").write_text(f'<!DOCTYPE html><a href="{wheel.name}">{wheel.name}</a>')
    del workshop.stoker.env["PIP_NO_INDEX"]
    configuration = f"[global]\nindex-url = {workshop.stoker.work.as_uri()}/configured\n"
    workshop.stoker.write(Path(workshop.stoker.env["HOME"], ".pip/pip.conf"), configuration)
    workshop.write("requirements.txt", f"--extra-index-url {workshop.stoker.work.as_uri()}/extra\nlisted\n")
    workshop.setup_py(install_requires=["declared"])
    assert workshop.run(values("listed", "declared")) == "1.0 1.0"


# The cache


def test_the_form_of_requirements_does_not_change_the_key(workshop):
    workshop.wheel("first")
    workshop.wheel("second")
    workshop.write("requirements.txt", "first\nsecond >=1\n")
    workshop.run()
    workshop.write("more/base.txt", "first")
    spellings = [
        "\ufeff# 依赖\r\n\r\n  first  # why\r\nsecond \\\r\n  >=1".encode(),
        "first\r\nsecond >=1\r\n".encode("utf-16"),
        "-r more/base.txt\nsecond >=${OLDEST}\n",
    ]
    for spelling in spellings:
        workshop.write("requirements.txt", spelling)
        workshop.run(env={"OLDEST": "1", "PIP_TIMEOUT": "99"})
        assert workshop.steps == {"requirements.txt": "cached"}, spelling


@with_both_installers
def test_the_key_follows_includes_variables_and_wheels(workshop):
    def rebuilt(**spec):
        output = workshop.run(values("listed", "local"), **spec)
        assert workshop.steps == {"requirements.txt": "built"}
        return output

    for version in ("1.0", "2.0", "3.0"):
        workshop.wheel("listed", version)
    local = build_wheel(workshop.project / "vendor", "local")
    workshop.write("requirements.txt", f"-r more/base.txt\nvendor/{local.name}\n")
    workshop.write("more/base.txt", "-c pins.txt\nlisted\n")
    workshop.write("more/pins.txt", "listed<3\n")
    assert rebuilt() == "2.0 1.0"
    workshop.write("more/pins.txt", "listed==${PIN}\n")
    assert rebuilt(env={"PIN": "1.0"}) == "1.0 1.0"
    workshop.stoker.env["PIN"] = "3.0"
    assert rebuilt() == "3.0 1.0"
    build_wheel(local.parent, "local", code="VALUE = 'new'")
    assert rebuilt() == "3.0 new"
    workshop.wheel("listed", "3.0", code="VALUE = 'new'")
    assert rebuilt() == "new new"


def test_the_key_follows_the_interpreter_and_the_gpu(workshop):
    def outcome(**spec):
        workshop.run(**spec)
        return workshop.steps["requirements.txt"]

    def install_gpu(capability):
        """A stand-in, since no test can change the machine's GPU."""
        workshop.stoker.write(workshop.tools / "nvidia-smi", f"#!/bin/sh\necho {capability}\n", 0o755)

    workshop.wheel("listed")
    workshop.write("requirements.txt", "listed\n")
    install_gpu("8.0")
    assert [outcome(), outcome(env={"TORCH_CUDA_ARCH_LIST": "9.0"}), outcome()] == ["built", "built", "cached"]
    install_gpu("9.0")
    assert outcome() == "built"
    python = workshop.own_environment()
    assert [outcome(python=python), outcome(python=python)] == ["built", "cached"]
    workshop.unpack_into_own(build_wheel(workshop.stoker.work, "another"))
    assert outcome(python=python) == "built"


@with_both_installers
def test_a_wheel_that_was_compiled_for_another_gpu_is_not_reused(workshop):
    workshop.source(
        "kernel", "import os\nopen('kernel.py', 'w').write('VALUE = %r' % os.getenv('TORCH_CUDA_ARCH_LIST'))"
    )
    workshop.write("requirements.txt", "kernel\n")
    for architecture in ("8.0", "9.0"):
        assert workshop.run(values("kernel"), env={"TORCH_CUDA_ARCH_LIST": architecture}) == architecture


def hold_builds(workshop):
    """Makes the requirements' build wait for `proceed`. Returns that path, and a link to the builder's pid."""
    proceed, building = workshop.stoker.work / "proceed", workshop.stoker.work / "building"
    announce = f"if not os.path.lexists({str(building)!r}): os.symlink(str(os.getpid()), {str(building)!r})"
    wait = f"while not os.path.exists({str(proceed)!r}): time.sleep(0.02)"
    workshop.source("slow", f"import os, time\n{announce}\n{wait}")
    workshop.write("requirements.txt", "slow\n")
    return proceed, building


@with_both_installers
def test_concurrent_jobs_build_a_layer_once(workshop):
    proceed, _ = hold_builds(workshop)
    jobs = [workshop.submit(values("slow")) for _ in range(4)]
    wait_until(lambda: sum("waiting for another job" in workshop.stoker.logs(job).stderr for job in jobs) == 3)
    proceed.touch()
    assert [workshop.stoker.succeed(job) for job in jobs] == ["slow\n"] * 4
    assert sorted(workshop.steps_of(job)["requirements.txt"] for job in jobs) == ["built"] + ["cached"] * 3


@with_both_installers
def test_a_build_that_is_killed_halfway_is_never_used(workshop):
    proceed, building = hold_builds(workshop)
    killed = workshop.submit("true")
    wait_until(building.is_symlink)
    waiting = workshop.submit(values("slow") + "; python -c 'import rubbish' || echo clean")
    wait_until(lambda: "waiting for another job" in workshop.stoker.logs(waiting).stderr)
    (lock,) = workshop.stoker.home.glob(f"{CACHE}/*.lock")
    (site,) = lock.with_suffix("").glob("lib/*/site-packages")
    (site / "rubbish.py").touch()

    installer = int(os.readlink(building))
    while not any(word.endswith("/install.py") for word in processes.arguments_of(installer)):
        installer = processes.parent_of(installer)
    processes.kill(installer)
    assert workshop.stoker.wait(killed)["state"] == "failed"
    assert workshop.ready_layers() == []
    proceed.touch()
    assert workshop.stoker.succeed(waiting) == "slow\nclean\n"
    assert workshop.steps_of(waiting) == {"requirements.txt": "built"}


def test_gc_removes_only_layers_that_no_job_uses(workshop):
    proceed, building = hold_builds(workshop)
    finish = workshop.stoker.work / "finish"
    job = workshop.submit(f"echo started; until [ -e '{finish}' ]; do sleep 0.02; done; " + values("slow"))
    wait_until(building.is_symlink)
    workshop.stoker.run("gc")
    proceed.touch()
    workshop.stoker.wait_for_output(job, "started")
    workshop.stoker.run("gc")
    finish.touch()
    assert workshop.stoker.succeed(job) == "started\nslow\n"

    assert len(workshop.ready_layers()) == 1
    workshop.stoker.run("delete", job)
    wait_until(lambda: workshop.stoker.run("gc") and not workshop.ready_layers(), "gc to remove the layer")
    assert workshop.run(values("slow")) == "slow"
    assert workshop.steps == {"requirements.txt": "built"}


def test_a_gang_installs_once_and_keeps_its_layers_until_it_ends(workshop):
    workshop.wheel("shared")
    workshop.write("requirements.txt", "shared\n")
    finish = workshop.stoker.work / "finish"
    script = f"[ $STOKER_RANK = 0 ] || exit 0; until [ -e '{finish}' ]; do sleep 0.02; done; " + values("shared")
    job = workshop.submit(script, replicas=3)
    states = [("running", "succeeded", "succeeded")]
    wait_until(lambda: tuple(task["state"] for task in workshop.stoker.show(job)["tasks"]) in states)
    workshop.stoker.run("gc")
    finish.touch()
    workshop.stoker.succeed(job)
    assert workshop.stoker.logs(job).stderr.count("made the job's layer") == 1
    wait_until(lambda: workshop.stoker.run("gc") and not workshop.ready_layers(), "gc to remove the layer")


# Limits, logs and errors


@with_both_installers
def test_a_small_memory_limit_holds_for_the_command_and_not_for_the_installer(workshop):
    allocate = "import time; held = b'x' * 150 * 2**20; time.sleep({})"
    workshop.setup_py(before=allocate.format(0.5))
    job = workshop.submit(f'echo started; python -c "{allocate.format(60)}"', resources={"memory": "30M"})
    assert workshop.stoker.wait(job)["cause"] == "out-of-memory"
    assert workshop.stoker.logs(job).stdout == "started\n"


@with_both_installers
def test_a_failed_installation_is_explained_and_not_cached(workshop):
    workshop.write("requirements.txt", "absent\n")
    log = workshop.fail()
    assert "absent" in log
    assert re.search(f"stoker: {workshop.installer} exited with .*correct requirements.txt", log)
    assert workshop.ready_layers() == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# note\n-r absent.txt", "requirements.txt:2: absent.txt does not exist; correct the path"),
        ("./vendor/absent.whl", "requirements.txt:1: ./vendor/absent.whl does not exist"),
        ("-r requirements.txt", "requirements.txt:1: requirements.txt includes itself"),
        ("-f 'wheels", "requirements.txt:1: a quotation mark is not closed"),
    ],
)
def test_bad_requirements_name_the_line(workshop, text, message):
    workshop.write("requirements.txt", text)
    assert message in workshop.fail()


def test_the_example_trains_and_its_log_ends_with_a_summary(stoker):
    stoker.env["PIP_NO_INDEX"] = "1"
    project = REPOSITORY / "examples/linear"
    job = stoker.submit("-n", "linear", "-m", "trainer.task", "-u", project, "-c", "0.5", "-M", "100M")
    losses = [float(loss) for loss in re.findall(r"step=\d+ loss=(\S+)", stoker.succeed(job))]
    assert losses[-1] < 0.11 < losses[0]
    summary = stoker.logs(job).stderr.splitlines()[-1]
    assert re.search(r"succeeded.*\d.*CPU.*memory", summary), summary

    stoker.run("get", job, "-o", "result")
    assert [path.name for path in (stoker.work / "result").rglob("*") if path.is_file()] == ["model.json"]
