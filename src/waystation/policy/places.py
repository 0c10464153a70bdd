"""Where a path leads, through `..` and symbolic links."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

Resolve = Callable[[str], str]
"""Follows symbolic links, as `os.path.realpath` does."""


@dataclass(frozen=True)
class Place:
    """A path by one of its absolute names, and from the session's folder if it lies inside."""

    absolute: str
    inside: str | None


class Readings(NamedTuple):
    """The places that one path may stand for."""

    written: Place
    """With no link followed."""
    tidied: Place
    """For a tool that drops `link/..` before it follows links."""
    real: Place
    """As the kernel resolves it."""


class Folder:
    """A session's folder."""

    def __init__(self, path: str, resolve: Resolve) -> None:
        self._path = path
        self._resolve = resolve

    def locate(self, path: str, start: str = "") -> Readings:
        """A relative path is taken from `start`, and that from this folder."""
        joined = os.path.join(self._path, _plain(start), _plain(path))
        written = os.path.normpath(joined)
        tidied = self._resolve(written)
        real = tidied if joined == written else self._resolve(joined)
        return Readings(
            Place(written, _within(written, self._path)),
            Place(tidied, _within(tidied, self._real_path)),
            Place(real, _within(real, self._real_path)),
        )

    @cached_property
    def _real_path(self) -> str:
        return self._resolve(self._path)


def _plain(path: str) -> str:
    if path.startswith("file://"):
        path = unquote(path.removeprefix("file://"))
    return os.path.expanduser(path.partition("\0")[0])  # The kernel reads no further.


def _within(path: str, folder: str) -> str | None:
    if path == folder:
        return ""
    prefix = folder.rstrip("/") + "/"
    return path.removeprefix(prefix) if path.startswith(prefix) else None
