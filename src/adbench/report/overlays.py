"""Saliency maps drawn over their images."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from adbench.explain.effort import METHODS

_FOR, _AGAINST = np.array([1.0, 0.45, 0]), np.array([0, 0.45, 0.95])

Pictures = Mapping[str, np.ndarray]  # ``image``, and a map for each method


def scaled(saliency: np.ndarray) -> np.ndarray:
    """To [-1, 1]. The methods' units differ, so only the pattern can be compared."""
    size = np.abs(saliency)
    return (saliency / (np.quantile(size, 0.995) or size.max() or 1)).clip(-1, 1)


def overlay(image: np.ndarray, saliency: np.ndarray) -> np.ndarray:
    strength = scaled(saliency)[..., None]
    weight = 0.8 * np.abs(strength)
    return (
        0.8 * image[..., None] * (1 - weight) + np.where(strength > 0, _FOR, _AGAINST) * weight
    ).clip(0, 1)


def saliency_grid(rows: Sequence[tuple[str, Pictures]], methods: Sequence[str]) -> Figure:
    """A row for each caption: the image, then each method's map."""
    columns = 1 + len(methods)
    figure = Figure(figsize=(1.45 * columns, 1.7 * len(rows) + 0.55))
    height = figure.get_figheight()
    figure.subplots_adjust(0, 0.25 / height, 1, 1 - 0.55 / height, wspace=0.03, hspace=0.2)
    grid = figure.subplots(len(rows), columns, squeeze=False)
    for cells, (caption, pictures) in zip(grid, rows, strict=True):
        cells[0].imshow(pictures["image"], cmap="gray", vmin=0, vmax=1)
        cells[0].set_title(caption, loc="left", fontsize=11, pad=3)
        for cell, name in zip(cells[1:], methods, strict=True):
            cell.imshow(overlay(pictures["image"], pictures[name]))
        for cell in cells:
            cell.set_axis_off()
    for column, title in enumerate(
        ["Image", *(METHODS[name].replace("Integrated", "Int.") for name in methods)]
    ):
        figure.text(
            (column + 0.5) / columns,
            1 - 0.05 / height,
            title,
            ha="center",
            va="top",
            fontsize=11,
            weight="bold",
        )
    return figure
