"""Safe file names, and zips that are the same bytes every time."""

from __future__ import annotations

import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Mapping

# What some file system forbids, hides or strips, and a dash that a command would take for a flag.
UNSAFE = re.compile(r'[\x00-\x1f\x7f/\\<>:"|?*]|^[-. ]|[. ]$')
RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\.|$)", re.I)
LONGEST_STEM = 150  # bytes; file systems allow 255 with the extension


def file_names(
    names: Iterable[str], taken: set[str] | None = None, shown: Callable[[str], str] = str
) -> dict[str, str]:
    """A stem for each name that is safe and unique on any system. Plain names stay as they are.

    `taken` holds the stems of earlier calls for the same folder, and is added to. A stem is made
    from what `shown` gives for its name.
    """
    safe = {name: _safe(shown(name)) for name in names}
    stems, taken = {}, set() if taken is None else taken
    for name in sorted(safe, key=lambda name: safe[name] != name):
        stem, number = safe[name], 1
        while stem.casefold() in taken:
            number += 1
            stem = f"{safe[name]}_{number}"
        taken.add(stem.casefold())
        stems[name] = stem
    return {name: stems[name] for name in safe}


def zip_bytes(files: Mapping[str, bytes] | Iterable[tuple[str, bytes]]) -> bytes:
    """Pairs of path and content are packed as they come, so only one is in memory unpacked."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path, data in files.items() if isinstance(files, Mapping) else files:
            entry = zipfile.ZipInfo(path)  # dated 1980
            entry.create_system, entry.external_attr = 3, 0o100644 << 16  # a plain Unix file
            # Digits barely shrink further at the slower levels.
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def _safe(name: str) -> str:
    encoded = unicodedata.normalize("NFC", name).encode(errors="replace")
    stem = UNSAFE.sub("_", encoded[:LONGEST_STEM].decode(errors="ignore"))
    return f"_{stem}" if not stem or RESERVED_ON_WINDOWS.match(stem) else stem
