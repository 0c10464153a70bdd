"""The config file: read again whenever it has changed, and shared out among the plugins."""

import json
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from waystation.kernel import limits, settings
from waystation.kernel.errors import Refused
from waystation.kernel.manifest import Manifest

MAX_BYTES = limits.MIB


class Config:
    def __init__(self, path: Path, manifests: Iterable[Manifest]) -> None:
        self._path = path
        self._schemas = {each.name: each.settings for each in manifests if each.settings}
        self._whole = msgspec.defstruct(
            "Config",
            [
                (field.name, field.type, None)
                for schema in self._schemas.values()
                for field in msgspec.structs.fields(schema)
            ],
        )
        self._content = b""
        self._good = self._share_out(b"")
        self._error: Refused | None = None

    def of(self, plugin: str, *, last_good: bool) -> Struct:
        if (error := self.problem()) and not last_good:
            raise error.with_traceback(None)
        return self._good[plugin]

    def problem(self) -> Refused | None:
        try:
            with self._path.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        except FileNotFoundError:
            content = b""
        except OSError as error:
            return self._mistake(f"It cannot be read: {error.strerror}.")
        # Compared by content: two edits can share one size and one tick of the clock.
        if content != self._content:
            self._content, self._error = content, None
            try:
                self._good = self._share_out(content)
            except Refused as error:
                self._error = self._mistake(error.message, error.next_step)
            except UnicodeError:
                self._error = self._mistake("It is not UTF-8 text.", "Save it as UTF-8.")
            except RecursionError:
                self._error = self._mistake("It nests too deeply.")
            except ValueError as error:  # A plugin's own objection to its share.
                self._error = self._mistake(str(error))
        return self._error

    def _share_out(self, content: bytes) -> dict[str, Struct]:
        if len(content) > MAX_BYTES:
            raise Refused(f"It is larger than {MAX_BYTES // limits.MIB} MiB.")
        text = content.decode(json.detect_encoding(content))  # Honours a byte-order mark.
        whole = settings.fit(_parse(text), self._whole)
        given = {k: v for k, v in msgspec.structs.asdict(whole).items() if v is not None}
        return {
            plugin: schema(**{k: v for k, v in given.items() if k in schema.__struct_fields__})
            for plugin, schema in self._schemas.items()
        }

    def _mistake(self, message: str, next_step: str = "") -> Refused:
        next_step = f"{next_step} No restart is needed after an edit.".strip()
        return Refused(f"{self._path}: {message}", next_step=next_step, code="config")


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        message = f"It is not valid TOML: {error}."
        if place := re.search(r"line (\d+), column (\d+)", message):
            # The culprit is often invisible, or a look-alike. The whole line might hold a key.
            line = text.split("\n")[int(place[1]) - 1].removesuffix("\r")
            if found := line[int(place[2]) - 1 :][:1]:
                message += f" The character there is {found!a}."
        raise Refused(message) from None
