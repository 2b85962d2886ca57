"""What the Numba kernels share. They are compiled on first use and cached, and need no C++ compiler."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from numba import njit, uint64

#: A batch's gradient is summed in this many parts, whatever the threads, so that results repeat.
SLOTS = 16
_FAST = {"contract", "reassoc", "nsz"}  # a NaN must still get through, to stop a diverged run

kernel = njit(parallel=True, fastmath=_FAST, cache=True, error_model="numpy")
helper = njit(fastmath=_FAST, inline="always", error_model="numpy")


def launch(compiled: Callable[..., None], *arguments: Any) -> None:
    """Call a kernel on tensors' own memory, with as many threads as torch has."""
    threads, before = torch.get_num_threads(), numba.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    try:
        compiled(*(each.detach().numpy() if torch.is_tensor(each) else each for each in arguments))
    finally:
        numba.set_num_threads(before)
        if torch.get_num_threads() != threads:  # the two can share one OpenMP runtime
            torch.set_num_threads(threads)


@helper
def convolve_grey(
    grey: np.ndarray, n: int, y: int, left: int, weight: np.ndarray, rows: np.ndarray, filters: int
) -> None:
    """Fill ``rows`` from this corner of a one-channel 3×3 convolution. ``weight`` is (9, filters)."""
    for r in range(rows.shape[0]):
        top, middle, bottom = uint64(y + r), uint64(y + r + 1), uint64(y + r + 2)
        for x in range(rows.shape[1]):
            one, two, three = uint64(left + x), uint64(left + x + 1), uint64(left + x + 2)
            a, b, c = grey[n, top, one, 0], grey[n, top, two, 0], grey[n, top, three, 0]
            d, e, f = grey[n, middle, one, 0], grey[n, middle, two, 0], grey[n, middle, three, 0]
            g, h, i = grey[n, bottom, one, 0], grey[n, bottom, two, 0], grey[n, bottom, three, 0]
            for k in range(filters):
                rows[r, x, k] = (
                    (a * weight[0, k] + b * weight[1, k] + c * weight[2, k])
                    + (d * weight[3, k] + e * weight[4, k] + f * weight[5, k])
                    + (g * weight[6, k] + h * weight[7, k] + i * weight[8, k])
                )
