"""Fitting parsed config to its schema: lenient about spelling, exact about mistakes."""

from typing import Any, TypeVar

import msgspec
from msgspec import Struct, inspect

from waystation.kernel.errors import Refused, suggest

S = TypeVar("S", bound=Struct)

_TOML_WORDS = {"str": "text", "int": "a whole number", "float": "a number", "array": "a list"}
_TOML_WORDS |= {"object": "a table", "bool": "true or false"}


def fit(values: dict[str, Any], schema: type[S]) -> S:
    """Build `schema` from `values`. Keys and fixed choices match in any case, with `-` or `_`."""
    return msgspec.convert(_conform(values, inspect.type_info(schema), ""), schema, strict=False)


def _conform(value: Any, kind: inspect.Type, path: str) -> Any:
    if isinstance(kind, inspect.StructType) and isinstance(value, dict):
        return _conform_struct(value, kind, path)
    if isinstance(kind, inspect.DictType) and isinstance(value, dict):
        return {k: _conform(v, kind.value_type, f"{path}.{k}") for k, v in value.items()}
    if isinstance(kind, inspect.ListType) and isinstance(value, list):
        return [_conform(v, kind.item_type, f"{path}[{n}]") for n, v in enumerate(value)]
    if isinstance(kind, inspect.LiteralType) and isinstance(value, str):
        if _plain(value) not in kind.values:
            choices = map(str, kind.values)
            raise _mistake(f"`{path}` cannot be {value!r}.", suggest(value, choices))
        return _plain(value)
    if isinstance(kind, inspect.UnionType):
        for option in kind.types:
            if isinstance(value, _CONTAINERS.get(type(option), ())):
                return _conform(value, option, path)
    return value


_CONTAINERS: dict[type, type] = {
    inspect.StructType: dict,
    inspect.DictType: dict,
    inspect.ListType: list,
    inspect.LiteralType: str,
}


def _conform_struct(values: dict[str, Any], kind: inspect.StructType, path: str) -> dict[str, Any]:
    fields = {field.name: field.type for field in kind.fields}
    types = {field.name: field.type for field in msgspec.structs.fields(kind.cls)}
    conformed: dict[str, Any] = {}
    for key, value in values.items():
        name, where = _plain(key), f"{path}.{key}".lstrip(".")
        if name not in fields:
            raise _mistake(f"`{where}` is not a setting.", suggest(name, fields))
        if name in conformed:
            raise _mistake(f"`{where}` is set twice, in two spellings.", "Remove one.")
        conformed[name] = _conform(value, fields[name], where)
        _check(conformed[name], types[name], where)
    return conformed


def _check(value: Any, annotation: Any, where: str) -> None:
    """Checked field by field, because msgspec's own paths leave out the keys of tables."""
    if isinstance(value, dict) and isinstance(inspect.type_info(annotation), inspect.DictType):
        for key, item in value.items():
            _check(item, annotation.__args__[1], f"{where}.{key}")
        return
    try:
        msgspec.convert(value, annotation, strict=False)
    except msgspec.ValidationError as error:
        problem = str(error).partition(" - at ")[0].replace(" | null", "")
        for word, plain in _TOML_WORDS.items():
            problem = problem.replace(f"`{word}`", plain).replace(f"`{word} | ", f"{plain} or `")
        problem = problem.replace("`array`", "a list").replace("`str`", "text")
        raise _mistake(f"`{where}` is wrong. {problem.rstrip('.')}.", "") from None


def _plain(word: str) -> str:
    return word.strip().lower().replace("-", "_")


def _mistake(message: str, next_step: str) -> Refused:
    return Refused(message, next_step=next_step, code="config")
