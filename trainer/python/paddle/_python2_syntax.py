"""Rewrites what only Python 2 can parse, within its lines: print, except and raise statements, `<>`, long and
octal numbers, `ur` strings, and tabs among spaces."""

import re
from collections.abc import Iterator

TOKEN = re.compile(
    r"""
    (?P<string> [a-zA-Z]{0,2} (?: '''(?:\\.|[^\\])*?''' | \"\"\"(?:\\.|[^\\])*?\"\"\"
                                | '(?:\\.|[^\\'\n])*' | "(?:\\.|[^\\"\n])*" ))
    | (?P<space> [ \t\f]+ | \\\n | \#[^\n]* )
    | \.?\d[\w.]*(?:(?<=[eE])[-+]\d+)? | \w+ | <> | >> | .
    """,
    re.VERBOSE | re.DOTALL,
)
BLOCK_WORDS = {"if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def", "class"}


class Token:
    def __init__(self, text: str, depth: int, is_space: bool) -> None:
        self.text = text
        self.depth = depth  # of brackets
        self.is_space = is_space


def modernize_word(text: str) -> str:
    text = re.sub(r"^(\d+|0[xX][\da-fA-F]+)[lL]$", r"\1", text)
    text = re.sub(r"^0(0*[1-7][0-7]*)$", r"0o\1", text)
    return "!=" if text == "<>" else re.sub(r"""^[uU](?=[rR]['"])""", "", text)


def scan(source: str) -> Iterator[Token]:
    depth = 0
    for match in TOKEN.finditer(source):
        text = match[0]
        is_indentation = match["space"] and text[0] != "#" and source[match.start() - 1 : match.start()] == "\n"
        depth -= text in (")", "]", "}")
        is_space = bool(match["space"]) or (text == "\n" and depth > 0)
        yield Token(text.expandtabs() if is_indentation else modernize_word(text), depth, is_space)
        depth += text in ("(", "[", "{")


def statements(tokens: list[Token]) -> Iterator[list[Token]]:
    """Simple statements and the heads of blocks, without spaces or what ends them."""
    words: list[Token] = []
    for token in tokens:
        ends_head = token.text == ":" and words and words[0].text in BLOCK_WORDS
        if token.depth == 0 and (token.text in ("\n", ";") or ends_head):
            yield words
            words = []
        elif not token.is_space:
            words.append(token)
    yield words


def commas_of(words: list[Token]) -> list[Token]:
    return [word for word in words if word.text == "," and word.depth == 0]


def rewrite_print(words: list[Token]) -> None:
    """What is already a call stays one."""
    arguments = words[1:]
    is_bracketed = len(arguments) > 1 and all(word.depth > 0 for word in arguments[1:-1])
    if arguments and (arguments[0].text in ("=", ".") or (is_bracketed and arguments[0].text == "(")):
        return
    commas = commas_of(words)
    options = ['end=" "'] if commas and commas[-1] is words[-1] else []
    if arguments and arguments[0].text == ">>":
        count = arguments.index(commas[0]) if commas else len(arguments)
        options.append("file=" + " ".join(word.text for word in arguments[1:count]))
        for word in arguments[: count + 1]:
            word.text = ""
    separator = ", " if options and arguments and words[-1].text not in ("", ",") else ""
    words[0].text = "print("
    words[-1].text += f"{separator}{', '.join(options)})"


def modernize(source: str) -> str:
    tokens = list(scan(source))
    for words in filter(None, statements(tokens)):
        commas = commas_of(words)
        if words[0].text == "print" and "print_function" not in source:
            rewrite_print(words)
        elif words[0].text == "except" and len(commas) == 1:
            commas[0].text = " as "
        elif words[0].text == "raise" and len(commas) == 1:
            commas[0].text = "("
            words[-1].text += ")"
    return "".join(token.text for token in tokens)
