"""Schemas: what is saved of an object, under which names, and how it is checked when read.

A schema turns an object into plain content (JSON, with arrays, bytes and DataFrames in it), and
back. Content of the wrong shape raises one of the errors that the container reports as damage.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Generic, TypeVar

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


TEXT, FLAG, WHOLE, NUMBER = plain(str), plain(bool), plain(Integral), plain(Real)
BYTES, ARRAY, FRAME = plain(bytes), plain(np.ndarray), plain(pd.DataFrame)
ANYTHING = plain(object)
TEXTS = tuple_of(TEXT)
ARRAYS = dict_of(plain(np.ndarray, Real))
TABLES = dict_of(FRAME)
SETTINGS = dict_of(optional(plain(str, Real)))
