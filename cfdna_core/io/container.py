"""The file format under models and projects: a zip of one JSON document and numeric arrays."""

from __future__ import annotations

import io
import json
import math
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .. import limits
from ..errors import InputError

HEADER = "header.json"
MAX_HEADER_BYTES = 256 * 1024**2  # the names of a million features fit several times over
# What reading a damaged file, or building objects from one, can raise.
DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, AssertionError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError),
)


def pack(what: str, version: int, content: dict[str, Any]) -> bytes:
    """`content` is JSON, with arrays, bytes and DataFrames allowed anywhere in it."""
    members: dict[str, bytes] = {}
    stored: dict[bytes, str] = {}

    def encode(item: Any) -> Any:
        if isinstance(item, pd.DataFrame):
            columns = [item.iloc[:, position].to_numpy() for position in range(item.shape[1])]
            levels = list(item.index.names) if item.index.nlevels > 1 else item.index.name
            labels = {"index": item.index.tolist(), "name": levels}
            return {"$frame": labels | {"names": item.columns.tolist(), "columns": columns}}
        if isinstance(item, np.generic) or (isinstance(item, np.ndarray) and item.dtype == object):
            return item.tolist()
        if isinstance(item, bytes):
            members[name := f"files/{len(members)}"] = item
            return {"$bytes": [name]}
        buffer = io.BytesIO()
        np.save(buffer, np.array(item, order="C"), allow_pickle=False)
        # Domains share some large arrays, which are stored once.
        name = stored.setdefault(data := buffer.getvalue(), f"arrays/{len(members)}.npy")
        members[name] = data
        return {"$array": [name]}

    header = json.dumps({"format": what, "format_version": version, **content}, default=encode)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in {HEADER: header.encode(), **members}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


@contextmanager
def unpacked(data: bytes, name: str, what: str, version: int) -> Iterator[dict[str, Any]]:
    """Yield the content. Whatever goes wrong while it is put to use counts as damage."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            sizes = [member.file_size for member in archive.infolist()]
            header_size = archive.getinfo(HEADER).file_size
            if sum(sizes) > limits.MAX_UNPACKED_BYTES or header_size > MAX_HEADER_BYTES:
                raise InputError(
                    f"'{name}' unpacks to more than the limit of "
                    f"{limits.MAX_UNPACKED_BYTES:,} bytes. Save it with fewer samples or wider "
                    "bins."
                )
            header = _member(archive, HEADER)
            require_format(json.loads(header), name, what, version)
            content = json.loads(header, object_hook=lambda item: _decode(item, archive))
        yield content
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(
            f"'{name}' is damaged, cut short, or not a {what} file. Use another copy, or save it "
            "again."
        ) from error


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    try:
        if Path(path).stat().st_size > limits.MAX_UNPACKED_BYTES:
            raise InputError(
                f"'{path}' is over the limit of {limits.MAX_UNPACKED_BYTES:,} bytes. Check the "
                "path."
            )
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"'{path}' cannot be opened: {error.strerror}. Check the path.") from error


def require_format(header: dict[str, Any], name: str, what: str, version: int) -> None:
    if header["format"] != what:
        raise InputError(f"'{name}' is a {header['format']} file. Choose a {what} file.")
    if header["format_version"] > version:
        raise InputError(
            f"'{name}' is in format {header['format_version']}, from a newer cfDNA Bridge; this "
            f"one reads up to format {version}. Upgrade cfDNA Bridge."
        )


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:  # a bounded read, since a size in a zip can lie
        return member.read(archive.getinfo(name).file_size + 1)


def _decode(item: dict[str, Any], archive: zipfile.ZipFile) -> Any:
    match item:
        case {"$bytes": [str(name)]}:
            return _member(archive, name)
        case {"$array": [str(name)]}:
            return _array(_member(archive, name))
        case {"$frame": {"index": index, "name": name, "names": names, "columns": columns}}:
            if isinstance(name, list):
                labels = pd.MultiIndex.from_tuples(map(tuple, index), names=name)
            else:
                labels = pd.Index(index, name=name)
            frame = pd.DataFrame(dict(enumerate(columns)), labels)
            return frame.set_axis(names, axis=1)
    return item


def _array(data: bytes) -> np.ndarray:
    """The shape is checked against the bytes before anything is allocated."""
    stream = io.BytesIO(data)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    return np.frombuffer(data, dtype, math.prod(shape), stream.tell()).reshape(shape).copy()
