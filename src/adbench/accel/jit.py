"""What the Numba kernels share. They are compiled on first use and cached, and need no C++ compiler."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch
from numba import njit

from adbench.store.files import cache_folder

#: A batch's gradient is summed in this many parts, whatever the threads, so that results repeat.
SLOTS = 16
_FAST = {"contract", "reassoc", "nsz"}  # a NaN must still get through, to stop a diverged run

# Numba keeps compiled kernels beside their source, which a container may mount read-only.
if not (numba.config.CACHE_DIR or os.access(Path(__file__).parent, os.W_OK)):  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = str(cache_folder("numba"))  # type: ignore[attr-defined]

kernel = njit(parallel=True, fastmath=_FAST, cache=True, error_model="numpy")
helper = njit(fastmath=_FAST, inline="always", error_model="numpy")
#: For sums in a fixed order. Free to reorder or fuse them, a process that has just compiled a kernel rounds
#: differently from one that loads it, and the first run after installing would not repeat.
ordered_kernel = njit(parallel=True, cache=True, error_model="numpy")


def nhwc(maps: torch.Tensor) -> torch.Tensor:
    """Channels last, in one of the two types that the kernels read."""
    maps = maps if maps.dtype == torch.bfloat16 else maps.float()
    return maps.permute(0, 2, 3, 1).contiguous()


def _array(tensor: torch.Tensor) -> np.ndarray:
    """NumPy has no bfloat16, so a kernel gets such a tensor's bits."""
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


def launch(compiled: Callable[..., None], *arguments: Any) -> None:
    """Call a kernel on tensors' own memory, with as many threads as torch has."""
    threads, before = torch.get_num_threads(), numba.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    try:
        compiled(*(_array(each.detach()) if torch.is_tensor(each) else each for each in arguments))
    finally:
        numba.set_num_threads(before)
        if torch.get_num_threads() != threads:  # the two can share one OpenMP runtime
            torch.set_num_threads(threads)
