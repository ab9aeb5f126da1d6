"""Holds the manual to the product: their commands run, their files parse, and their figures are the code's."""

import ast
import json
import os
import re
import subprocess
from collections import defaultdict
from functools import cache

import pytest
import yaml

from doc_blocks import BLOCKS
from harness import REPOSITORY
from harness.manual import PAGES, blocks_in, commands_of
from harness.reader import Reader, Run

pytestmark = pytest.mark.unsanitized

CHINESE = "README.zh-CN"
PROGRAMS = ("stoker", "cloudml", "opus", "paddle")
# These hand their words to the trainer, which reads them in their order.
TRAINERS = ("train", "pserver")
EXTRA_NEEDS = {"frameworks", "jupyter", "kubernetes", "ray", "seaweedfs"}


def test_every_block_has_a_class():
    shell = {block.key for block in blocks_in("sh") if not block.key.startswith(CHINESE)}
    assert shell ^ set(BLOCKS) == set(), "each sh block has a line in tests/doc_blocks.py"
    others = {"yaml", "json", "python", "console", "text", "gitignore", ""}
    assert {block.language for page in PAGES.values() for block in page.blocks} <= {"sh", *others}
    commands = re.compile(rf"^(\$ |({'|'.join(PROGRAMS)}) [^|\n]*$)", re.M)
    assert [block.key for block in blocks_in("text", "") if commands.search(block.text)] == []


def test_the_chinese_readme_has_the_same_commands_and_links():
    chinese, english = PAGES[CHINESE], PAGES["README"]
    assert [list(commands_of(block.text)) for block in chinese.blocks] == [
        list(commands_of(block.text)) for block in english.blocks
    ]
    assert {link for link in english.links if "#" not in link} - set(chinese.links) == {f"{CHINESE}.md"}


def scenes():
    keys = defaultdict(list)
    for block in blocks_in("sh"):
        if isinstance(run := BLOCKS.get(block.key), Run):
            keys[block.key.partition("#")[0], run.setting].append(block.key)
    for (page, setting), members in keys.items():
        marks = [pytest.mark.extended("lab", *EXTRA_NEEDS.intersection(setting.needs))]
        yield pytest.param(page, setting, marks=marks + [pytest.mark.long] * setting.long, id=members[0])


@pytest.mark.parametrize(("page", "setting"), list(scenes()))
def test_a_reader_can_follow_the_page(cleanups, stoker_on, team_on, page, setting):
    reader = Reader(setting, stoker_on, team_on, cleanups)
    for block in PAGES[page].blocks:
        run = BLOCKS.get(block.key)
        if block.language == "yaml" and (name := re.match(r"# (\S+\.yaml)\n", block.text)):
            reader.save(name[1], block.text)
        elif block.language == "sh" and isinstance(run, Run) and run.setting == setting:
            reader.follow(block.text, run)
    assert reader.failed_jobs() == {}


def shown_commands(names):
    """Those of the blocks, and those within sentences and tables, where a command may lack the program's name."""
    for block in blocks_in("sh", "console"):
        typed = block.text if block.language == "sh" else "\n".join(re.findall(r"(?m)^\$ (.*)", block.text))
        subprocess.run(["bash", "-n"], input=typed, text=True, check=True)
        yield from commands_of(typed)
    for page in PAGES.values():
        for span in page.spans:
            words = re.sub(r"\| [a-z].*|\[FLAGS\]|[][|]|\.\.\.", "", span).split()
            if any(span.startswith(f"{name} ") for name in names) and re.search(r" \[?-", span):
                yield ["stoker", *words, "VALUE"]
            elif re.match(rf"({'|'.join(PROGRAMS)}) [a-z]", span):
                yield [*words, "VALUE"]


def asking_for_help(words, names):
    """With --help, a command reads all of its flags and then does nothing."""
    start = 2 if words[1:2] in (["job"], ["jobs"]) else 1
    name, rest = words[start : start + 1], words[start + 1 :]
    if not name or name[0] in TRAINERS:
        return [*(word for word in words if word != "VALUE"), "--help"]
    if any(known.startswith(f"{name[0]} ") for known in names) and rest != ["VALUE"]:
        name.append(rest.pop(0))
    return [*words[:start], *name, "--help", *rest]


def test_every_command_and_flag_that_is_shown_exists(stoker):
    names = re.findall(r"^  ([\w-]+(?: \w+)?)  ", stoker.run("--help").stdout, re.M)
    commands = list(shown_commands(names))
    for name in names:
        examples = stoker.run(*name.split(), "--help").stdout.partition("\nExample")[2]
        commands += commands_of(examples)
    faults = []
    for program, *words in sorted({tuple(words) for words in commands}):
        if program in PROGRAMS:
            result = stoker.run(*asking_for_help([program, *words], names)[1:], program=program, status=None)
            faults += [(program, *words, result.stderr)] * (result.returncode != 0)
        elif re.match(r"(scripts|bench|tests)/", program):
            assert os.access(REPOSITORY / program, os.X_OK), program
            text = (REPOSITORY / program).read_text()
            faults += [(program, word) for word in words if word.startswith("--") and word not in text]
    assert faults == []
    assert len(commands) > 400
    assert not stoker.processes()


def test_every_file_that_is_shown_parses(stoker, make_stoker):
    api, configured = stoker.api, make_stoker()
    rules = str(stoker.write("rules.yaml", "rules: []"))
    faults = {}
    for block in blocks_in("yaml"):
        as_job = api.post("/specs/read", {"text": block.text})
        if complaints := as_job["errors"] + as_job["warnings"]:
            (configured.home / "config.yaml").write_text(block.text.replace("/etc/stoker/rules.yaml", rules))
            # This command reads the configuration, and starts no server.
            as_configuration = configured.fail("cloud", "disconnect", "absent")
            if "there is no cloud absent" not in as_configuration:
                faults[block.key] = (complaints, as_configuration)
    assert faults == {}
    assert not configured.processes()
    for block in blocks_in("json", "python"):
        (json.loads if block.language == "json" else ast.parse)(block.text)


def test_every_link_leads_somewhere_and_every_page_is_linked():
    by_path = {page.path: page for page in PAGES.values()}
    faults, linked = [], {REPOSITORY / "README.md"}
    for page in PAGES.values():
        for link in (link for link in page.links if not link.startswith("https://")):
            name, _, anchor = link.partition("#")
            target = (page.path.parent / name).resolve() if name else page.path
            linked |= {target} - {page.path}
            if not target.exists() or (anchor and anchor not in by_path[target].anchors):
                faults.append((page.path.name, link))
    assert faults == []
    assert set(by_path) - linked == set()


def test_the_source_names_only_pages_that_exist():
    named = {name for text in sources().values() for name in re.findall(r"docs/([\w-]+)\.md", text)}
    assert named - set(PAGES) == set()


def test_the_guide_to_the_api_has_every_route():
    description = yaml.load((REPOSITORY / "docs/openapi.yaml").read_text(), yaml.CSafeLoader)
    routes = {
        f"{method.upper()} {re.sub(r'{[a-z_]+}', '*', path)}"
        for path, item in description["paths"].items()
        for method in item.keys() - {"parameters"}
    }
    shown = (re.match(r"(GET|POST|PUT|PATCH|DELETE) (/[^?]*)", span) for span in PAGES["api"].spans)
    assert {f"{route[1]} {re.sub('[A-Z]+', '*', route[2])}" for route in shown if route} == routes


@cache
def sources():
    paths = (path for folder in ("src", "trainer", "web/src") for path in (REPOSITORY / folder).rglob("*"))
    return {str(path): path.read_text() for path in paths if path.suffix in (".c", ".h", ".py", ".ts", ".tsx")}


def constant(reference):
    """The value of NAME, or of FILE:NAME where several files have that name."""
    file, _, name = reference.rpartition(":")
    definition = re.compile(rf"\b{name}(?: =|:|\",)\s+(\d[\w *<]*)")
    found = [
        value
        for path, text in sources().items()
        if (not file or path.endswith(f"/{file}")) and name in text
        for value in definition.findall(text.replace("((int64_t)", "= "))
    ]
    assert len(found) == 1, f"docs/limits.md names {reference}, which has {len(found)} definitions"
    return eval(found[0], {"SECOND": 1000, "G_USEC_PER_SEC": 10**6})


def readings(figure, unit):
    """What a constant may hold for this figure. A time may be in seconds, milliseconds or microseconds."""
    number = int(figure.replace(",", ""))
    if seconds := {"s": 1, "minute": 60, "hour": 3600}.get(unit):
        return [number * seconds * scale for scale in (1, 10**3, 10**6)]
    return [number << {"KiB": 10, "MiB": 20, "GiB": 30}.get(unit, 0)]


def test_every_limit_is_the_one_in_the_code():
    rows = re.findall(r"(?m)^\| (?!What \|)(.*?) \| (.*) \|$", PAGES["limits"].prose)
    assert len(rows) > 80
    faults = []
    for what, cell in rows:
        limit, _, references = cell.removesuffix("-->").partition("<!--")
        figures = re.findall(r"(\d(?:[\d,]*\d)?)(?: (KiB|MiB|GiB|s\b|minute|hour))?", limit)
        values = [constant(reference) for reference in references.split()]
        stated = [readings(*figure) for figure in figures]
        if not values or len(values) != len(stated) or not all(map(list.__contains__, stated, values)):
            faults.append((what, limit, values))
    assert faults == []
