"""The cache: one way to key, verify and evict whatever can be computed again.

An entry is a folder of plain data, ``entries/<kind>/<fingerprint of its key>``. Its seal, which is
written last, holds its size and checksum, and the seal's date is that of its last use.
"""

import atexit
import json
import os
import re
import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock

from adbench.errors import InputError
from adbench.store.files import atomic, cache_folder, file_checksum, fingerprint, remove_partials
from adbench.store.pins import Pins

Arrays = dict[str, np.ndarray]

GB = 10**9
DEFAULT_LIMIT_GB = 10
_SEAL, _FACTS, _BYTES = ".seal", "facts.json", "values.u8"
_ENTRY_NAME = re.compile(r"([0-9a-f]{64}-)?[0-9a-f]{64}")
# What releases up to 0.3 kept directly in the cache's folder. Nothing else there is ours to delete.
_OLD_KINDS = "archives backbones features likeness pixels scans selections sketches trials"
_OLD_NAME = re.compile(
    r"(\.[0-9a-f]{32}\.)?[0-9a-f]{64}(-\d+)?"
    r"(\.(json|lock|npy|npz|partial|safetensors|sqlite|sqlite-journal|u8))?"
)


def limit() -> float:
    """The most bytes that the cache keeps, beyond what running jobs need."""
    text = os.environ.get("ADBENCH_CACHE_GB") or DEFAULT_LIMIT_GB
    with suppress(ValueError):
        if float(text) >= 0:
            return float(text) * GB
    raise InputError(f"ADBENCH_CACHE_GB must be a number of gigabytes, such as 20, not {text!r}.")


class Entry:
    """One cached result, which no process evicts while this object lives.

    Args:
        kind: What it is listed as, such as ``pixels``.
        key: Plain values that hold everything that decides its content.
        name: Instead of a key, a group's fingerprint and its own, joined by a hyphen.
    """

    def __init__(self, kind: str, key: object = None, *, name: str | None = None) -> None:
        self._cache = _current()
        self.path = self._cache.root / kind / (name or fingerprint(key))
        self._cache.pins.pin(self.path.name, self)
        #: Hold it from ``read`` or ``write`` until the files are opened. It is re-entrant.
        self.lock = FileLock(self.path / ".lock")

    def read(self) -> dict[str, Any] | None:
        """The facts that were stored with its files, or None if it is absent or damaged."""
        with self.lock:
            try:
                if (self.path / _SEAL).read_text(encoding="ascii") != _seal(self.path):
                    return None
                (self.path / _SEAL).touch()
                return json.loads((self.path / _FACTS).read_bytes())
            except OSError, ValueError:
                return None

    def write(self, save: Callable[[Path], dict[str, Any]]) -> dict[str, Any]:
        """``save`` writes into the folder and returns facts for JSON. If it fails, nothing is cached."""
        with self.lock:
            (self.path / _SEAL).unlink(missing_ok=True)
            remove_partials(self.path)
            try:
                facts = save(self.path)
                (self.path / _FACTS).write_text(json.dumps(facts), encoding="ascii")
                (self.path / _SEAL).write_text(_seal(self.path), encoding="ascii")
            except OSError as error:  # a full disk names no file
                error.filename = error.filename or str(self.path)
                raise
        self._cache.grew(_size(self.path))
        return facts

    def arrays(self, compute: Callable[[], Arrays]) -> Arrays:
        """The stored arrays, or else those of ``compute``, which parallel jobs call once between them."""

        def save(folder: Path) -> dict[str, Any]:
            for name, values in arrays.items():
                np.save(folder / f"{name}.npy", values, allow_pickle=False)
            return {"arrays": list(arrays)}

        with self.lock:
            if facts := self.read():
                return {name: np.load(self.path / f"{name}.npy") for name in facts["arrays"]}
            arrays = compute()
            self.write(save)
        return arrays

    def array(self, name: str) -> np.ndarray:
        """One of the arrays that ``arrays`` has checked, mapped, so that a part of it is cheap to read."""
        return np.load(self.path / f"{name}.npy", mmap_mode="r")

    def mapped(
        self,
        shape: tuple[int, ...],
        fill: Callable[[Callable[[bytes], object]], dict[str, Any]],
        is_valid: Callable[[dict[str, Any]], bool] = bool,
    ) -> tuple[np.memmap, dict[str, Any]]:
        """Bytes that may not fit in memory, and their facts. The file stays while the array lives.

        Unless the entry is intact and its facts are valid, ``fill`` gets a function that appends
        bytes, and returns the facts.
        """

        def save(folder: Path) -> dict[str, Any]:
            with atomic(folder / _BYTES) as partial, partial.open("wb") as file:
                return fill(file.write)

        with self.lock:
            facts = self.read()
            if facts is None or not is_valid(facts):
                facts = self.write(save)
            values = np.memmap(self.path / _BYTES, np.uint8, "r", shape=shape)
        self._cache.pins.pin(self.path.name, values)
        return values, facts


def cached_arrays(kind: str, key: object, compute: Callable[[], Arrays]) -> Arrays:
    """The arrays of an entry that is needed once."""
    return Entry(kind, key).arrays(compute)


def stored(kind: str, prefix: str) -> list[Path]:
    """The unverified folders of the entries whose names start so."""
    return sorted((_current().root / kind).glob(f"{prefix}*"))


def summary() -> dict[str, int]:
    """The bytes of each kind of entry, largest first."""
    sizes: Counter[str] = Counter()
    for item in _items(_root()):
        sizes[item.path.parent.name] += item.size
    return dict((+sizes).most_common())


def clear() -> int:
    """Delete every entry that no running job needs. Returns the bytes freed."""
    return _current().trim(0)


def _seal(folder: Path) -> str:
    """Files in subfolders count by size and date, so that an unpacked archive is not read again."""
    size, contents = 0, []
    for path in _files(folder):
        name, facts = path.relative_to(folder).as_posix(), path.stat()
        if not name.startswith("."):
            size += facts.st_size
            mark = facts.st_mtime_ns if "/" in name else file_checksum(path)
            contents.append((name, facts.st_size, mark))
    return f"{size} {fingerprint(folder.name, sorted(contents))}"


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [Path(folder, name) for folder, _, names in os.walk(path) for name in names]


def _size(path: Path) -> int:
    try:
        return int((path / _SEAL).read_bytes().partition(b" ")[0])
    except OSError, ValueError:
        return sum(file.lstat().st_size for file in _files(path))


class _Item(NamedTuple):
    last_used: float  # 0 for what nothing will read again
    path: Path
    size: int


def _items(root: Path) -> Iterator[_Item]:
    old = (path for kind in _OLD_KINDS.split() for path in (root.parent / kind).glob("*"))
    for paths, pattern in ((old, _OLD_NAME), (root.glob("*/*"), _ENTRY_NAME)):
        for path in paths:
            if pattern.fullmatch(path.name):
                with suppress(OSError):  # another job is writing it
                    seal = path / _SEAL
                    yield _Item(seal.stat().st_mtime if seal.exists() else 0, path, _size(path))


class _Cache:
    """This process's use of one cache folder."""

    def __init__(self, root: Path) -> None:
        self.root, self._limit, self.pins = root, limit(), Pins(root)
        self._room = 0.0
        atexit.register(self._close)

    def grew(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            self._limit = limit()
            self.trim(self._limit)

    def trim(self, most: float) -> int:
        """Evict the least recently used entries until the rest fit. Returns the bytes freed."""
        with self.pins.exclusive():
            items, in_use = sorted(_items(self.root)), self.pins.in_use()
            total = before = sum(item.size for item in items)
            for item in items:
                is_abandoned = not item.last_used and item.path.is_relative_to(self.root)
                is_unwanted = total > most or most == 0 or is_abandoned
                if is_unwanted and item.path.name not in in_use and _removed(item.path):
                    total -= item.size
        # Listing the cache after every write would take quadratic time.
        self._room = min(max(most, total) / 50, GB)
        return before - total

    def _close(self) -> None:
        if self.pins.is_current:
            with suppress(OSError):
                self.pins.release_all()
                self.trim(self._limit)


def _removed(path: Path) -> bool:
    with suppress(OSError):  # such as another user's entry
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()
    return not path.exists()


_caches: dict[Path, _Cache] = {}
_opening = threading.Lock()


def _root() -> Path:
    return cache_folder("entries").absolute()


def _current() -> _Cache:
    with _opening:
        root = _root()
        if root not in _caches or not _caches[root].pins.is_current:
            _caches[root] = _Cache(root)
        return _caches[root]
