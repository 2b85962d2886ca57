"""Which cache entries running jobs need, on any machine that shares the cache.

Each process has a folder of pins, and holds a lock in it that the system frees if it is killed.
"""

import os
import shutil
import socket
import threading
import time
import uuid
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

# Some cluster file systems do not show one node's locks to another.
_TRUST_OTHER_HOSTS_SECONDS = 7 * 24 * 3600


class Pins:
    """This process's pins in one cache."""

    def __init__(self, root: Path) -> None:
        self._process = os.getpid()
        self.folder = root / "pins" / f"{uuid.uuid4().hex}.{socket.gethostname()}"
        self._threads = threading.Lock()  # a file lock is only polled
        self._cache_lock = FileLock(root / ".lock")
        self._alive = FileLock(self.folder / ".lock", thread_local=False)
        with self.exclusive():
            self._alive.acquire()

    @property
    def is_current(self) -> bool:
        """False in a forked child, and once the cache's folder has been deleted."""
        return self._process == os.getpid() and self.folder.is_dir()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        """No job pins or evicts while this is held."""
        with self._threads, self._cache_lock.acquire(poll_interval=0.002):
            yield

    def pin(self, name: str, owner: object) -> None:
        """Protect the entry of that name for as long as ``owner`` lives."""
        mark = self.folder / f"{name}.{uuid.uuid4().hex}"
        with self.exclusive():
            mark.touch()
        weakref.finalize(owner, self._unpin, mark)

    def _unpin(self, mark: Path) -> None:
        if self._process == os.getpid():
            mark.unlink(missing_ok=True)

    def release_all(self) -> None:
        self._alive.release()
        shutil.rmtree(self.folder, ignore_errors=True)

    def in_use(self) -> set[str]:
        """The names that any live job has pinned. Call it within ``exclusive``."""
        names: set[str] = set()
        for job in self.folder.parent.glob("[0-9a-f]" * 32 + ".*"):
            if job == self.folder or _is_running(job):
                names.update(mark.stem for mark in job.glob("*"))
            else:
                shutil.rmtree(job, ignore_errors=True)
        return names


def _is_running(job: Path) -> bool:
    try:
        is_recent = time.time() - job.stat().st_mtime < _TRUST_OTHER_HOSTS_SECONDS
        if is_recent and job.name.partition(".")[2] != socket.gethostname():
            return True
        with FileLock(job / ".lock", timeout=0):
            return False
    except FileNotFoundError:
        return False
    except Timeout, PermissionError:  # the latter is another user's
        return True
