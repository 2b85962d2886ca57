"""Numba kernels that take NHWC maps to transformed tiles, (points, tiles, channels), and back.

A tile ``X`` becomes ``T X Tᵀ``, one axis after the other, with sums in float32. A matrix comes as the
``places`` and ``factors`` of each row's nonzero ``terms``, for whose number a kernel is compiled.
Both kernels work on some lines of tiles, which are numbered on through the images from ``first``.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import prange, uint64

from adbench.accel.bfloat import narrowed, widened
from adbench.accel.jit import ordered_kernel

_ZERO = np.float32(0)


@cache
def to_tiles(terms: int) -> Callable[..., None]:
    @ordered_kernel
    def transform(
        maps: np.ndarray,
        places: np.ndarray,
        factors: np.ndarray,
        stride: int,
        padding: int,
        rows: int,
        columns: int,
        first: int,
        tiles: np.ndarray,
    ) -> None:
        (_, height, width, channels), points = maps.shape, len(places)
        for line in prange(tiles.shape[1] // columns):
            n, row = divmod(first + np.int64(line), rows)
            padded = np.zeros((stride * columns + points + padding, channels), np.float32)
            for i in range(points):
                for x in range(width):
                    for c in range(channels):
                        total = _ZERO
                        for term in range(terms):
                            y = stride * row - padding + places[i, term]
                            value = widened(maps[n, uint64(min(max(y, 0), height - 1)), x, c])
                            total += (factors[i, term] if 0 <= y < height else _ZERO) * value
                        padded[uint64(padding + x), c] = total
                for j in range(points):
                    for column in range(columns):
                        point, tile = uint64(i * points + j), uint64(line * columns + column)
                        for c in range(channels):
                            total = _ZERO
                            for term in range(terms):
                                at = uint64(stride * column + places[j, term])
                                total += factors[j, term] * padded[at, c]
                            tiles[point, tile, c] = narrowed(total, tiles)

    return transform


@cache
def from_tiles(terms: int) -> Callable[..., None]:
    @ordered_kernel
    def transform(
        tiles: np.ndarray,
        places: np.ndarray,
        factors: np.ndarray,
        bias: np.ndarray,
        first: int,
        maps: np.ndarray,
    ) -> None:
        (_, height, width, channels), side = maps.shape, len(places)
        points, rows, columns = int(len(tiles) ** 0.5), -(-height // side), -(-width // side)
        for line in prange(tiles.shape[1] // columns):
            n, row = divmod(first + np.int64(line), rows)
            halfway = np.empty((points, channels), np.float32)
            for column in range(columns):
                tile = uint64(line * columns + column)
                for i in range(min(side, height - side * row)):
                    for j in range(points):
                        for c in range(channels):
                            total = _ZERO
                            for term in range(terms):
                                point = uint64(places[i, term] * points + j)
                                total += factors[i, term] * widened(tiles[point, tile, c])
                            halfway[j, c] = total
                    for j in range(min(side, width - side * column)):
                        y, x = uint64(side * row + i), uint64(side * column + j)
                        for c in range(channels):
                            total = bias[c]
                            for term in range(terms):
                                total += factors[j, term] * halfway[uint64(places[j, term]), c]
                            maps[n, y, x, c] = narrowed(total, maps)

    return transform
