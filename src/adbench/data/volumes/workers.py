"""Processes for work that is heavy on CPU and memory."""

import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor

from adbench.errors import InputError

_WORKER_BYTES = 2 * 10**9
_IDLE_SECONDS = 10  # after which a worker exits, so that training gets its memory
_CONTROL_GROUPS = Path("/sys/fs/cgroup")
_OWN_GROUPS = Path("/proc/self/cgroup")


def worker_count() -> int:
    """As many as the CPUs and the memory that this process may use allow."""
    return max(min(joblib.cpu_count(), free_memory() // _WORKER_BYTES), 1)


def free_memory() -> int:
    return min([psutil.virtual_memory().available, *_memory_limits()])


def _memory_limits() -> list[int]:
    """Those of a container or a cluster job, which the machine's free memory does not show."""
    limits = []
    for line in _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else ():
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for each in (group, *group.parents):
            for name in (each / "memory.max", "memory" / each / "memory.limit_in_bytes"):
                file = _CONTROL_GROUPS / name
                if file.is_file() and (text := file.read_text().strip()).isdecimal():
                    limits.append(int(text))
    return limits


class Workers:
    """Runs the calls of several threads side by side, each in a process to itself.

    This process is one of the ``count``, so a single call starts no other.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self._here, self._starting = threading.Lock(), threading.Lock()

    def call[Result](self, function: Callable[..., Result], *arguments: Any) -> Result:
        if self._here.acquire(blocking=self.count == 1):
            try:
                return function(*arguments)
            finally:
                self._here.release()
        try:
            with self._starting:
                pool = self._pool
            return pool.submit(function, *arguments).result()
        except BrokenExecutor as error:
            raise InputError(
                "A worker was killed, probably for lack of memory. LOKY_MAX_CPU_COUNT=1 starts "
                "none, and the same command goes on where it stopped."
            ) from error

    @cached_property
    def _pool(self) -> ProcessPoolExecutor:
        # Unlike multiprocessing, loky does not run the user's script again in each worker.
        return ProcessPoolExecutor(self.count - 1, timeout=_IDLE_SECONDS)
