"""Schemas: what is saved of an object, under which names, and how it is checked when read.

A schema turns an object into plain content (JSON, with arrays, bytes and DataFrames in it), and
back. Content of the wrong shape raises one of the errors that the container reports as damage.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from numbers import Integral, Real
from types import UnionType
from typing import Any, Generic, Literal, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd

Value = TypeVar("Value")


@dataclass(frozen=True)
class Schema(Generic[Value]):
    dump: Callable[[Value], Any]
    load: Callable[[Any], Value]


def plain(*types: type) -> Schema[Any]:
    """A value that the container saves as it is."""

    def load(content: Any) -> Any:
        if not isinstance(content, types):
            raise TypeError(f"Found a {type(content).__name__} in place of a {types[0].__name__}.")
        return content

    return Schema(lambda value: value, load)


def optional(schema: Schema[Value]) -> Schema[Value | None]:
    return Schema(
        lambda value: None if value is None else schema.dump(value),
        lambda content: None if content is None else schema.load(content),
    )


def list_of(schema: Schema[Value]) -> Schema[list[Value]]:
    return Schema(
        lambda values: [schema.dump(value) for value in values],
        lambda content: [schema.load(item) for item in plain(list, tuple).load(content)],
    )


def tuple_of(schema: Schema[Value]) -> Schema[tuple[Value, ...]]:
    as_list = list_of(schema)
    return Schema(lambda values: as_list.dump(list(values)), lambda c: tuple(as_list.load(c)))


def dict_of(schema: Schema[Value]) -> Schema[dict[str, Value]]:
    return Schema(
        lambda values: {key: schema.dump(value) for key, value in values.items()},
        lambda content: {key: schema.load(item) for key, item in content.items()},
    )


def record(build: Callable[..., Value], /, **fields: Schema[Any]) -> Schema[Value]:
    """These attributes of an object, and no others. `build` takes them as keywords."""
    return Schema(
        lambda value: {name: each.dump(getattr(value, name)) for name, each in fields.items()},
        lambda content: build(**{name: each.load(content[name]) for name, each in fields.items()}),
    )


def schema_of(annotation: Any, /, **given: Schema[Any]) -> Schema[Any]:
    """The schema that a type implies. Of a dataclass, every field is saved under its name, by the
    schema `given` for it or else by its own type's."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(annotation, type) and is_dataclass(annotation):
        types = get_type_hints(annotation).items()
        return record(annotation, **{name: given.get(name) or schema_of(t) for name, t in types})
    if origin is dict:
        return dict_of(schema_of(arguments[1]))
    if origin in CONTAINERS:
        return CONTAINERS[origin](schema_of(arguments[0]))
    return (
        TEXT
        if origin is Literal
        else plain({int: Integral, float: Real}.get(annotation, annotation))
    )


CONTAINERS: dict[Any, Callable[..., Schema[Any]]] = {
    list: list_of,
    tuple: tuple_of,
    UnionType: optional,
}
TEXT, FLAG, NUMBER = plain(str), plain(bool), plain(Real)
BYTES, ARRAY, FRAME = plain(bytes), plain(np.ndarray), plain(pd.DataFrame)
TEXTS = tuple_of(TEXT)
ARRAYS = dict_of(plain(np.ndarray, Real))
TABLES = dict_of(FRAME)
SETTINGS = dict_of(optional(plain(str, Real)))
