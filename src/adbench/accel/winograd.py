"""3×3 convolution by Winograd's algorithm: fewer multiplications, in matrix products.

Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", 2016. Tensors here are NHWC.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from adbench.accel.jit import launch, nhwc
from adbench.accel.tile_kernels import from_tiles, to_tiles

_TILES_A_THREAD = 256  # enough to fill a matrix product, and few enough to stay in the cache


class _Transform:
    """A matrix, applied to both axes of every tile."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._terms = int((matrix != 0).sum(1).max())
        self._places = np.argsort(matrix == 0, axis=1, kind="stable")[:, : self._terms].copy()
        self._factors = np.take_along_axis(matrix, self._places, 1).astype(np.float32, order="C")

    def __call__(self, kernel: Callable[[int], Any], source: Tensor, *arguments: Any) -> None:
        launch(kernel(self._terms), source, self._places, self._factors, *arguments)


class _Scheme:
    """From the paper's Bᵀ, G and Aᵀ."""

    def __init__(self, of_input: np.ndarray, of_filter: np.ndarray, of_output: np.ndarray) -> None:
        self.side = len(of_output)  # of a tile of the output
        self.points = len(of_input) ** 2  # the products that a tile takes for a pair of channels
        self.input, self.filter, self.output = map(_Transform, (of_input, of_filter, of_output))
        self.flipped_filter = _Transform(of_filter[:, ::-1])
        self.output_gradient = _Transform(of_output.T)
        self.flipped_filter_gradient = _Transform(of_filter[:, ::-1].T)

    def counts(self, maps: Tensor) -> tuple[int, int]:
        """The rows and columns of tiles that cover one of these maps."""
        return -(-maps.shape[1] // self.side), -(-maps.shape[2] // self.side)


# F(4, 3) needs a quarter of the multiplications, but magnifies rounding too much for bfloat16.
_SCHEMES = {
    torch.float32: _Scheme(
        np.array(
            [
                [4, 0, -5, 0, 1, 0],
                [0, -4, -4, 1, 1, 0],
                [0, 4, -4, -1, 1, 0],
                [0, -2, -1, 2, 1, 0],
                [0, 2, -1, -2, 1, 0],
                [0, 4, 0, -5, 0, 1],
            ]
        ),
        np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24,
        np.array(
            [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
        ),
    ),
    torch.bfloat16: _Scheme(
        np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]]),
        np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]]) / 2,
        np.array([[1, 1, 1, 0], [0, 1, -1, -1]]),
    ),
}


def winograd_conv2d(
    images: Tensor, weight: Tensor, bias: Tensor | None, padding: int, dtype: torch.dtype
) -> Tensor:
    """``F.conv2d`` for a 3×3 kernel with stride 1 on the CPU. The result is channels-last.

    ``dtype`` is that of the result and of the products' factors. All sums are in float32.
    """
    with torch.autocast("cpu", enabled=False):
        return _Winograd.apply(nhwc(images.to(dtype)), weight, bias, padding).permute(0, 3, 1, 2)


def _transformed_filters(weight: Tensor, transform: _Transform, dtype: torch.dtype) -> Tensor:
    """(points, filters, channels). Each filter is a map of one tile."""
    kernel = torch.empty(_SCHEMES[dtype].points, *weight.shape[:2], dtype=dtype)
    transform(to_tiles, nhwc(weight), 3, 0, 1, 1, 0, kernel)
    return kernel


def _tiles(
    maps: Tensor, transform: _Transform, padding: int, covered: Tensor
) -> Iterator[tuple[int, Tensor]]:
    """A few lines at a time, of the tiles that cover ``covered``: the first one's number, and the tiles."""
    scheme = _SCHEMES[maps.dtype]
    rows, columns = scheme.counts(covered)
    total, at_once = len(maps) * rows, -(-_TILES_A_THREAD * torch.get_num_threads() // columns)
    for first in range(0, total, at_once):
        tiles = maps.new_empty(scheme.points, min(at_once, total - first) * columns, maps.shape[3])
        transform(to_tiles, maps, scheme.side, padding, rows, columns, first, tiles)
        yield first, tiles


class _Winograd(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, images: Tensor, weight: Tensor, bias: Tensor | None, padding: int
    ) -> Tensor:
        scheme, ctx.padding = _SCHEMES[images.dtype], padding
        ctx.save_for_backward(images, weight)
        height, width = (side + 2 * padding - 2 for side in images.shape[1:3])
        output = images.new_empty(len(images), height, width, len(weight))
        kernel = _transformed_filters(weight, scheme.filter, images.dtype).mT
        bias = torch.zeros(len(weight)) if bias is None else bias
        for first, tiles in _tiles(images, scheme.input, padding, output):
            scheme.output(from_tiles, tiles @ kernel, bias, first, output)
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        """The images' gradient is a convolution by the flipped filters. Its tiles serve the weight's too."""
        (images, weight), gradient = ctx.saved_tensors, gradient.contiguous()
        scheme, (filters, channels) = _SCHEMES[images.dtype], weight.shape[:2]
        wants_images, wants_weight, wants_bias, _ = ctx.needs_input_grad
        no_bias = torch.zeros(channels)
        for_images = for_weight = None
        if wants_images:
            for_images = torch.empty_like(images)
            kernel = _transformed_filters(weight, scheme.flipped_filter, images.dtype)
        if wants_weight:
            for_kernel = torch.zeros(scheme.points, filters, channels)
            own_tiles = _tiles(images, scheme.output_gradient, 0, images)
        for first, tiles in _tiles(gradient, scheme.input, 2 - ctx.padding, images):
            if wants_images:
                scheme.output(from_tiles, tiles @ kernel, no_bias, first, for_images)
            if wants_weight:
                for_kernel += tiles.mT @ next(own_tiles)[1]
        if wants_weight:
            for_weight = torch.empty(filters, 3, 3, channels)
            scheme.flipped_filter_gradient(from_tiles, for_kernel, no_bias, 0, for_weight)
            for_weight = for_weight.permute(0, 3, 1, 2)
        for_bias = gradient.sum((0, 1, 2), dtype=torch.float32) if wants_bias else None
        return for_images, for_weight, for_bias, None
