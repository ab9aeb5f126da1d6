"""Runs the user's files, those in Python 2 as well.

A file is in Python 2 if only that can parse it, or if it uses a name that only that has. Such a file gets
Python 2's meaning wherever that is certain. All others run as they are. Line numbers never change.
"""

import ast
import builtins
import importlib.machinery
import importlib.util
import operator
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, ModuleType
from typing import Any

from paddle._errors import is_the_user_s

OLD_METHODS = {
    "iteritems": lambda mapping: iter(mapping.items()),
    "iterkeys": lambda mapping: iter(mapping.keys()),
    "itervalues": lambda mapping: iter(mapping.values()),
    "has_key": operator.contains,
    "next": next,
}
VIEW_METHODS = ("keys", "values", "items")
OLD_MODULES = {"cPickle": "paddle._old_modules", "cStringIO": "paddle._old_modules"}
OLD_NAMES = {"xrange", "unicode", "basestring", "long", "unichr", "raw_input"}
NEW_SYNTAX = (ast.JoinedStr, ast.AnnAssign, ast.NamedExpr, ast.Nonlocal, ast.YieldFrom, ast.AsyncFunctionDef)
OLD_WORDS = re.compile(rf"\b({'|'.join([*OLD_NAMES, *OLD_MODULES])}|iter(items|keys|values)|has_key)")


def is_integral(value: Any) -> bool:
    return isinstance(value, int) or getattr(getattr(value, "dtype", None), "kind", None) in ("i", "u")


def divide(left: Any, right: Any) -> Any:
    return left // right if is_integral(left) and is_integral(right) else left / right


def divide_in_place(left: Any, right: Any) -> Any:
    if is_integral(left) and is_integral(right):
        left //= right
    else:
        left /= right
    return left


def call_method(name: str, owner: Any, *arguments: Any) -> Any:
    if name in OLD_METHODS and not hasattr(owner, name):
        return OLD_METHODS[name](owner, *arguments)  # type: ignore[operator]
    result = getattr(owner, name)(*arguments)
    return list(result) if name in VIEW_METHODS and isinstance(owner, dict) else result


def listing(function: Callable[..., Any]) -> Callable[..., list[Any]]:
    return lambda *arguments: list(function(*arguments))


def old_builtins() -> dict[str, Any]:
    import functools

    return vars(builtins) | {
        "xrange": range,
        "unicode": str,
        "basestring": str,
        "long": int,
        "unichr": chr,
        "raw_input": input,
        "reduce": functools.reduce,
        "cmp": lambda left, right: (left > right) - (left < right),
        "ord": lambda character: character if isinstance(character, int) else ord(character),
        "range": listing(range),
        "map": listing(map),
        "filter": listing(filter),
        "zip": listing(zip),
        "__divide__": divide,
        "__divide_in_place__": divide_in_place,
        "__call_method__": call_method,
    }


def call(function: str, *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Name(function, ast.Load()), list(arguments), [])


class OldMeaning(ast.NodeTransformer):
    def __init__(self) -> None:
        self.divides_truly = False

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if self.divides_truly or not isinstance(node.op, ast.Div):
            return node
        return ast.copy_location(call("__divide__", node.left, node.right), node)

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        if self.divides_truly or not isinstance(node.op, ast.Div):
            return node
        target = ast.parse(ast.unparse(node.target), mode="eval").body
        for part in ast.walk(target):
            ast.copy_location(part, node)
        return ast.copy_location(ast.Assign([node.target], call("__divide_in_place__", target, node.value)), node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        method = node.func
        if not isinstance(method, ast.Attribute) or method.attr not in (*OLD_METHODS, *VIEW_METHODS):
            return node
        replacement = call("__call_method__", ast.Constant(method.attr), method.value, *node.args)
        return node if node.keywords else ast.copy_location(replacement, node)

    def visit_Import(self, node: ast.Import) -> ast.AST:
        for alias in node.names:
            if alias.name in OLD_MODULES:
                alias.name, alias.asname = OLD_MODULES[alias.name], alias.asname or alias.name
        return node

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST:
        if node.module == "__future__" and any(alias.name == "division" for alias in node.names):
            self.divides_truly = True
        if node.module in OLD_MODULES:
            node.module = OLD_MODULES[node.module]
        return node


def is_old_call(node: ast.Call) -> bool:
    """With another count of arguments it is a function, such as six.iteritems(mapping)."""
    name = node.func.attr if isinstance(node.func, ast.Attribute) else ""
    return name in OLD_METHODS and name != "next" and len(node.args) == (name == "has_key")


def is_old_mark(node: ast.AST, defined: set[str]) -> bool:
    if isinstance(node, ast.Name):
        return node.id in OLD_NAMES and node.id not in defined
    if isinstance(node, ast.Import):
        return any(alias.name in OLD_MODULES for alias in node.names)
    if isinstance(node, ast.ImportFrom):
        return node.module in OLD_MODULES
    return isinstance(node, ast.Call) and is_old_call(node)


def defined_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.arg):
        return node.arg
    return getattr(node, "asname", None) or getattr(node, "name", None)


def unguarded_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Leaves out what a file for both versions tries, or does only in one."""
    yield node
    caught = " ".join(ast.unparse(part.type) for part in getattr(node, "handlers", []) if part.type)
    condition = ast.unparse(node.test) if isinstance(node, ast.If | ast.IfExp) else ""
    if not re.search("ImportError|NameError", caught) and not re.search("version|PY[23]", condition):
        for child in ast.iter_child_nodes(node):
            yield from unguarded_nodes(child)


def uses_old_names(source: str, tree: ast.AST) -> bool:
    if not OLD_WORDS.search(source):
        return False
    defined = {name for node in ast.walk(tree) if (name := defined_name(node))}
    return any(is_old_mark(node, defined) for node in unguarded_nodes(tree))


def parse_old(source: str, path: str, new_error: SyntaxError | None) -> ast.Module:
    from paddle._python2_syntax import modernize

    modern = modernize(source)
    if modern == source and new_error:
        raise new_error
    return ast.parse(modern, path)


def compile_file(data: bytes, path: str) -> tuple[CodeType, dict[str, Any]]:
    """Returns the code, and the builtins that it needs."""
    try:
        source = importlib.util.decode_source(data)
    except (SyntaxError, UnicodeDecodeError) as error:
        raise SyntaxError("it is not UTF-8, and names no other coding", (path, 1, 1, "")) from error
    new_error = None
    try:
        tree = ast.parse(source, path)
        if not uses_old_names(source, tree) and not re.search(r"^\s*print *>>", source, re.MULTILINE):
            return compile(tree, path, "exec", dont_inherit=True), vars(builtins)
    except SyntaxError as error:
        new_error = error
    tree = parse_old(source, path, new_error)
    meaning = OldMeaning()
    # A file that mixes both versions gets the old names, and keeps the new division.
    meaning.divides_truly = any(isinstance(node, NEW_SYNTAX) for node in ast.walk(tree))
    return compile(ast.fix_missing_locations(meaning.visit(tree)), path, "exec", dont_inherit=True), old_builtins()


def run_file(data: bytes, path: str, namespace: dict[str, Any]) -> None:
    code, namespace["__builtins__"] = compile_file(data, path)
    exec(code, namespace)


class Loader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        run_file(self.get_data(self.path), self.path, vars(module))


class Finder:
    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path, target)
        is_source = spec and isinstance(spec.loader, importlib.machinery.SourceFileLoader)
        if spec and is_source and spec.origin and is_the_user_s(spec.origin):
            spec.loader = Loader(name, spec.origin)
        return spec


def start_importing(folders: list[str]) -> None:
    """Has the user's modules be looked for in these folders, and be run by run_file()."""
    sys.path[:0] = folders
    sys.meta_path.insert(sys.meta_path.index(importlib.machinery.PathFinder), Finder)


@contextmanager
def importing(folders: list[str]) -> Iterator[None]:
    start_importing(folders)
    try:
        yield
    finally:
        sys.meta_path.remove(Finder)
        for folder in folders:
            if folder in sys.path:
                sys.path.remove(folder)
