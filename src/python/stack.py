"""The job's layer, and the cached layers that are put below it one by one."""

import os
import time

import cache
import common
import keys
import layers

MYPY = False
if MYPY:
    from collections.abc import Callable  # noqa: F401 (used in type comments)


class Stack:
    def __init__(self, top, cache_folder, user):
        # type: (layers.Layer, str, str) -> None
        self.top = top
        self._cache = cache_folder
        self._user = user

    def add(self, title, identity, build):
        # type: (str, list[str], Callable[[layers.Layer], None]) -> None
        """Adds the layer that `identity` stands for. `build` fills it unless it is cached."""
        started = time.time()
        with cache.Entry(self._cache, self._key(identity), self._user, title) as entry:
            layer = layers.Layer(entry.root)
            cached = entry.is_ready()
            if not cached:
                common.say(title + ": building a layer for the cache")
                layer.create(self.top.below)
                build(layer)
                layer.detach()
                entry.commit()
        self.top.rest_on(layer)
        common.say_done(title + (": cached" if cached else ": built"), started)

    def _key(self, identity):
        # type: (list[str]) -> str
        below = [os.path.basename(layer.root) for layer in self.top.below]
        # The keys alone would not do: a layer that gc removed may be rebuilt with newer versions.
        below += sorted(found.identity() for found in self.top.visible_below().values())
        return keys.digest(self._node_identity() + below + identity)

    def _node_identity(self):
        # type: () -> list[str]
        return keys.node_identity()
