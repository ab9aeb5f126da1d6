"""Reads the READMEs and docs/: their blocks, their links, and the commands that they show."""

import re
import shlex
from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

from harness.driver import REPOSITORY

PATHS = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/*.md"))]
PARTS = re.compile(r"^(?P<indent> *)```(?P<language>.*)\n(?P<text>(?s:.*?))^ *```$|^#+ (?P<heading>.*)", re.M)
SPAN = re.compile(r"`([^`]+)`")


@dataclass(frozen=True)
class Block:
    """`key` is PAGE#ANCHOR, with a number after it from a section's second block of that language on."""

    key: str
    language: str
    text: str


@dataclass
class Page:
    path: object
    anchors: list = field(default_factory=list)
    blocks: list = field(default_factory=list)

    def __post_init__(self):
        text = self.path.read_text()
        self.prose = PARTS.sub(lambda part: part["heading"] or "", text)
        counts = Counter()
        for part in PARTS.finditer(text):
            if part["heading"]:
                self.anchors.append(re.sub(r"[^\w\- ]", "", part["heading"].lower()).replace(" ", "-"))
                continue
            place = (f"{self.path.stem}#{self.anchors[-1]}", part["language"])
            counts[place] += 1
            key = place[0] if counts[place] == 1 else f"{place[0]} {counts[place]}"
            self.blocks.append(Block(key, part["language"], re.sub(f"(?m)^{part['indent']}", "", part["text"])))

    @property
    def links(self):
        return re.findall(r"\]\(([^)\s]+)\)", SPAN.sub("", self.prose))

    @property
    def spans(self):
        return [" ".join(span.replace("\\|", "|").split()) for span in SPAN.findall(self.prose)]


PAGES = {path.stem: Page(path) for path in PATHS}


def blocks_in(*languages):
    return [block for page in PAGES.values() for block in page.blocks if block.language in languages]


def commands_of(script):
    """The words of each simple command in shell code, less `sudo` and the variables before it."""
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(re.sub(r"\bsudo( -u \S+)? ", "", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        for is_operator, run in groupby(lexer, lambda word: bool(re.fullmatch(r"[();<>|&]+", word))):
            words = list(run)
            while words and re.match(r"\w+=", words[0]):
                del words[0]
            if words and not is_operator:
                yield words
