"""Methods, readers and analyses that installed packages add through entry points."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableMapping
from importlib.metadata import entry_points
from threading import RLock
from typing import Any, TypeVar

from .errors import InputError

Entry = TypeVar("Entry")

_REGISTRIES: list[Registry[Any]] = []
_LOADING = RLock()  # a plug-in may use a registry while it is being imported


class Registry(MutableMapping[str, Entry]):
    """The built-in entries by name, then those of the entry-point `group`.

    Plug-ins load on first use. At import it would be too soon, since they import this package.
    """

    def __init__(
        self, group: str, entry_type: type[Entry], built_in: Iterable[Any], reserved: str = ""
    ) -> None:
        self._group, self._entry_type, self._reserved = group, entry_type, reserved
        self._entries: dict[str, Entry] = {entry.name: entry for entry in built_in}
        self._has_begun = False
        _REGISTRIES.append(self)

    def __getitem__(self, name: str) -> Entry:
        # Without loading where possible, so that a plug-in's module can build on a built-in entry.
        return self._entries[name] if name in self._entries else self.load()[name]

    def __setitem__(self, name: str, entry: Entry) -> None:
        self.load()[name] = entry

    def __delitem__(self, name: str) -> None:
        del self.load()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.load())

    def __len__(self) -> int:
        return len(self.load())

    def load(self) -> dict[str, Entry]:
        """All the entries. A faulty plug-in is refused at every use, so that none goes missing."""
        with _LOADING:
            if not self._has_begun:
                self._has_begun = True
                try:
                    for point in sorted(entry_points(group=self._group), key=str):
                        self._add(point)
                except BaseException:
                    self._has_begun = False
                    raise
        return self._entries

    def _add(self, point: Any) -> None:
        plugin = f"The plug-in '{point.name}' of the package '{point.dist.name}'"
        remedy = "Mend or uninstall that package."
        try:
            entry = point.load()
        except Exception as error:
            raise InputError(f"{plugin} cannot be imported: {error!r}. {remedy}") from error
        name = getattr(entry, "name", "")
        if not isinstance(entry, self._entry_type):
            raise InputError(f"{plugin} is no {self._entry_type.__name__}. {remedy}")
        if name == self._reserved or self._entries.setdefault(name, entry) is not entry:
            raise InputError(f"{plugin} has the name '{name}', which is already taken. {remedy}")


def load_plugins() -> None:
    """Load them now, so that a faulty one stops the command or the app before any work."""
    for registry in _REGISTRIES:
        registry.load()
