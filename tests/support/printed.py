"""Holding what `--json` prints to the shape that it has had. See docs/upgrading.md."""

import json
import os

from tests.support.frozen import FIXTURES

FOLDER = FIXTURES / "printed"
_KINDS = {str: "text", bool: "truth", int: "number", float: "number"}
_TABLES = ("schema", "parameters", "files", "grants", "env")
"""Objects whose keys are data, and no promise."""
_FREEZE = "Run the test with FREEZE_PRINTED=1, and commit what that changes."


class Printed:
    """One story's commands, each under the words with which it begins."""

    def __init__(self, story):
        self._file = FOLDER / f"{story}.json"
        self._frozen = json.loads(self._file.read_text()) if self._file.exists() else {}
        self._today = {}

    def run(self, world, command, *words, **options):
        """Of JSON Lines, the first."""
        name, *rest = command.split()
        output = world.cli(name, "--json", *rest, *words, **options).stdout
        value = json.JSONDecoder().raw_decode(output)[0]
        self._today.setdefault(command, shape_of(value))
        return value

    def check(self):
        lost = list(losses(self._frozen, self._today))
        emptied = (name for name, shape in self._today.items() if not shape)
        lost += filter(self._frozen.get, emptied)
        assert not lost, "\n".join(["A program that reads these would break:", *lost])
        merged = merge(self._frozen, self._today)
        if os.environ.get("FREEZE_PRINTED"):
            lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in merged.items())
            self._file.write_text("{\n" + ",\n".join(lines) + "\n}\n")
        else:
            new = list(losses(merged, self._frozen))
            assert not new, "\n".join([_FREEZE, *new])


def shape_of(value, name=""):
    if isinstance(value, dict):
        return {} if name in _TABLES else {key: shape_of(each, key) for key, each in value.items()}
    return list(map(shape_of, value[:1])) if isinstance(value, list) else _KINDS.get(type(value))


def losses(old, new, path="$"):
    """A null or an empty list says nothing of what it might hold."""
    if None in (old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old:
            below = f"{path}.{key}"
            yield from losses(old[key], new[key], below) if key in new else [below]
    elif isinstance(old, list) and isinstance(new, list):
        for pair in zip(old, new, strict=False):
            yield from losses(*pair, f"{path}[]")
    elif old != new:
        yield f"{path} was {old}, and is {new}"


def merge(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: merge(old.get(key), new.get(key)) for key in old | new}
    if isinstance(old, list) and old and new:
        return [merge(old[0], new[0])]
    return old or (old if new is None else new)
