"""Completion in the real shells, by pressing Tab on a terminal; and the manual pages, through man."""

import re
import subprocess
from contextlib import closing

import pytest

from harness import BINARY
from harness.terminal import Terminal

NAME = 'it\'s $(a) "job": 训练!'
SHELLS = {
    "bash": ["bash", "--norc", "-i"],
    "zsh": ["zsh", "--no-rcs", "-i"],
}
# Each is typed, and then its words are printed instead of run.
LINES = {
    "stoker resub\t": ["resubmit"],
    "stoker server take\t": ["server", "takeover"],
    "stoker list -s sto\ting": ["list", "-s", "stopping"],
    "stoker jobs tri\t": ["jobs", "trials"],
    "stoker help fra\tdash\t": ["help", "framework", "dashboard"],
    "stoker submit --hang\t": ["submit", "--hang-timeout"],
    "stoker list --status=succ\t": ["list", "--status=succeeded"],
    "stoker submit -n x --launcher tens\t--cloud l\t": [
        "submit",
        "-n",
        "x",
        "--launcher",
        "tensorflow",
        "--cloud",
        "local",
    ],
    "stoker submit exp\t": ["submit", "experiment.yaml"],
    "stoker run -c 1 sha512s\texp\t": ["run", "-c", "1", "sha512sum", "experiment.yaml"],
    "stoker run python --hang\t": ["run", "python", "--hang"],
    "stoker submit --workdir=lin\t": ["submit", "--workdir=linear/"],
    "stoker logs -n 5 lin\t": ["logs", "-n", "5", "linear"],
    "stoker show it\t": ["show", NAME],
    "stoker show 'it\t": ["show", NAME],
    'stoker diff linear "it\t': ["diff", "linear", NAME],
    "stoker show linear lin\t": ["show", "linear", "lin"],
    "stoker completion z\t": ["completion", "zsh"],
    "stoker train --num_p\t": ["train", "--num_passes"],
    "stoker train --config=exp\t": ["train", "--config=experiment.yaml"],
    "cloudml jobs submit --filen\t": ["jobs", "submit", "--filename"],
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    command = ["cmake", "--install", BINARY.parent.parent, "--prefix", folder]
    subprocess.run(command, check=True, cwd="/", stdout=subprocess.DEVNULL)
    return folder


def setups(prefix):
    return {
        ("bash", "installed"): f"XDG_DATA_DIRS={prefix}/share; source /usr/share/bash-completion/bash_completion",
        ("bash", "sourced"): "source <(stoker completion bash); source <(cloudml completion bash)",
        ("zsh", "installed"): f"fpath+={prefix}/share/zsh/site-functions; autoload compinit; compinit -uD",
        (
            "zsh",
            "sourced",
        ): "autoload compinit; compinit -uD; source <(stoker completion zsh; cloudml completion zsh)",
    }


@pytest.mark.parametrize("way", ["installed", "sourced"])
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_values_and_jobs(stoker, prefix, shell, way):
    stoker.write("experiment.yaml")
    stoker.write("linear/file")
    for name in ("linear", NAME):
        stoker.submit("-n", name, "true")
    stoker.env["PATH"] = f"{prefix}/bin:{stoker.env['PATH']}"
    # The terminal runs the prefix and then the program, which the shell has no use for.
    stoker.prefix = ["sh", "-c", f"PS1='ready> ' exec {' '.join(SHELLS[shell])}"]
    with closing(Terminal(stoker, columns=400)) as terminal:
        stoker.prefix = []
        terminal.expect("ready> ")
        show = 'show() { shift; printf "<%s>" "$@" >>lines; echo >>lines; echo shown$((1 + 1)); }'
        terminal.type(f"{setups(prefix)[shell, way]}; {show}; [[ $BASH ]] || bindkey -e; echo set$((1 + 1))\n")
        terminal.expect("set2")
        for line in LINES:
            terminal.expect("ready> ")
            terminal.type(f"{line}\x01show \n")
            terminal.expect("shown2")
    shown = [re.findall("<(.*?)>", line) for line in (stoker.work / "lines").read_text().splitlines()]
    if shell == "zsh":  # it takes a folder's slash back when the cursor moves on
        shown = [[word.replace("=linear", "=linear/").replace("//", "/") for word in words] for words in shown]
    assert dict(zip(LINES, shown, strict=True)) == LINES


def test_completion_starts_no_server_and_takes_any_line(stoker):
    def offered(line):
        return stoker.run("completion", "bash", "--line", line).stdout.splitlines()

    assert offered("stoker logs ") == ["words"]
    assert offered("stoker server st") == ["words", "atus", "art", "op"]
    for line in ("", "stoker", "stoker x\\", "stoker 'x", "stoker x y z", "stoker run --nope ", "\udcff \udcff"):
        assert offered(line) in ([], ["words"])
    assert not stoker.processes()
    assert "name the shell: bash or zsh" in stoker.fail("completion", "fish", status=2)


@pytest.mark.unsanitized
def test_the_manual_pages_say_all_that_the_help_does(stoker, prefix):
    pages = sorted(prefix.glob("share/man/man*/*"))
    checked = subprocess.run(
        ["groff", "-man", "-ww", "-z", "-Tutf8", *pages], check=True, capture_output=True, text=True
    )
    assert checked.stderr == ""

    def man(*words):
        """man finds the pages from the PATH."""
        environment = {"PATH": f"{prefix}/bin:/usr/bin", "LANG": "C.UTF-8", "MANWIDTH": "500"}
        return subprocess.run(["man", *words], env=environment, check=True, capture_output=True, text=True).stdout

    overview = man("stoker")
    for command, summary in re.findall(
        r"^  (\w[\w-]*(?: \w+)?)  +(.*)", stoker.run("--help").stdout, re.MULTILINE
    ):
        assert summary.replace("`", "") in overview
        assert prefix / f"share/man/man1/stoker-{command.split()[0]}.1" in pages
    for program, command in (
        ("stoker", "submit"),
        ("stoker", "server takeover"),
        ("stoker", "train"),
        ("opus", "submit"),
    ):
        page = " ".join((man(program, command.split()[0]) if program == "stoker" else man(program)).split())
        for line in stoker.run(*command.split(), "--help", program=program).stdout.splitlines():
            if not line.endswith(":"):
                assert " ".join(line.removeprefix("Usage:").replace("`", "").split()) in page
