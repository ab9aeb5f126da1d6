"""Where a config's data comes from."""

import os
from collections.abc import Iterable
from typing import Any

from paddle._checks import instance, one_for_each
from paddle._config import DataSource, current

__all__ = ["define_py_data_sources2"]

Entries = str | os.PathLike[str] | Iterable[Any] | None


def define_py_data_sources2(
    train_list: Entries, test_list: Entries, module: Any, obj: Any, args: Any = None
) -> None:
    """Names the provider `obj` in `module`, which is called for each entry of each list.

    A list is a file with an entry on each line, a Python list, or None. `args` is a dict for the provider's
    init_hook. Each of the last three may be a pair, for training and for testing.
    """
    modules = one_for_each(module, 2, "module")
    functions = one_for_each(obj, 2, "obj")
    arguments = one_for_each(args, 2, "args")
    for index, (purpose, entries) in enumerate([("train", train_list), ("test", test_list)]):
        if entries is not None:
            listed = os.fspath(entries) if isinstance(entries, str | os.PathLike) else list(entries)
            given = instance(arguments[index] or {}, dict, "args", "a dict")
            current().sources[purpose] = DataSource(listed, modules[index], functions[index], given)
