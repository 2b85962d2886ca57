"""Saliency maps drawn over their samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from adbench.config.settings import InputKind
from adbench.explain.effort import METHODS

_FOR, _AGAINST = np.array([1.0, 0.45, 0]), np.array([0, 0.45, 0.95])
_SLICES_SHOWN = 3

#: ``image``, and a map for each method: all (H, W), or all (D, H, W).
Pictures = Mapping[str, np.ndarray]
#: A ``head`` is a volume whose directions are known, as those of a stack of flat images are not.
Drawing = InputKind | Literal["head"]


@dataclass(frozen=True)
class _Cut:
    index: Any  # from a sample to an upright picture
    name: str = ""
    sides: str = ""  # the letters for the picture's left and right


def drawing_for(kind: InputKind, from_volume_files: bool) -> Drawing:
    return "head" if kind == "volume" and from_volume_files else kind


def scaled(saliency: np.ndarray) -> np.ndarray:
    """To [-1, 1]. The methods' units differ, so only the pattern can be compared."""
    size = np.abs(saliency)
    return (saliency / (np.quantile(size, 0.995) or size.max() or 1)).clip(-1, 1)


def overlay(image: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """(H, W, 3) colours, from a grey picture and a map in [-1, 1]."""
    weight = 0.8 * np.abs(strength[..., None])
    colour = np.where(strength[..., None] > 0, _FOR, _AGAINST)
    return (0.8 * image[..., None] * (1 - weight) + colour * weight).clip(0, 1)


def saliency_grid(
    rows: Sequence[tuple[str, Pictures]], methods: Sequence[str], drawing: Drawing
) -> Figure:
    """Under each caption, a row for each cut through the sample: the image, then each method's map."""
    lines = []
    for caption, pictures in rows:
        image, maps = pictures["image"], [scaled(pictures[name]) for name in methods]
        for number, cut in enumerate(_cuts(sum(maps, np.zeros_like(image)), drawing)):
            overlays = [overlay(image[cut.index], each[cut.index]) for each in maps]
            lines.append(("" if number else caption, cut, image[cut.index], overlays))

    columns, side, gap, margin = 1 + len(methods), 1.42, 0.03, 0.27  # in inches
    width = columns * (side + gap)
    tallest = [side * min(image.shape[0] / image.shape[1], 1.3) for _, _, image, _ in lines]
    height = sum(tallest) + gap * len(lines) + margin * (len(rows) + 2)
    figure, bottom = Figure(figsize=(width, height)), height - margin
    for (caption, cut, image, overlays), tall in zip(lines, tallest, strict=True):
        bottom -= tall + gap + (margin if caption else 0)
        cells = [
            figure.add_axes((column / columns, bottom / height, side / width, tall / height))
            for column in range(columns)
        ]
        cells[0].set_title(caption, loc="left", fontsize=11, pad=3)
        for cell, picture in zip(cells, [image, *overlays], strict=True):
            cell.imshow(picture, cmap="gray", vmin=0, vmax=1)
            cell.set_axis_off()
        _label(cells[0], cut)
    titles = ["Image", *(METHODS[name].replace("Integrated", "Int.") for name in methods)]
    for column, title in enumerate(titles):
        place = (column + 0.5) / columns, 1 - 0.05 / height
        figure.text(*place, title, ha="center", va="top", fontsize=11, weight="bold")
    return figure


def _cuts(evidence: np.ndarray, drawing: Drawing) -> list[_Cut]:
    """A scan's slices with the most evidence, or three planes through a volume's peak of it."""
    if drawing == "slice":
        return [_Cut(...)]
    if drawing == "scan":
        strongest = np.argsort(-evidence.clip(0).sum((1, 2)), kind="stable")[:_SLICES_SHOWN]
        return [_Cut(at, f"slice {at + 1} of {len(evidence)}") for at in sorted(strongest)]
    smooth = gaussian_filter(evidence, np.array(evidence.shape) / 32, mode="constant")
    level, row, column = np.unravel_index(smooth.argmax(), smooth.shape)
    planes = np.s_[level], np.s_[::-1, row], np.s_[::-1, :, column]
    if drawing == "head":
        return list(
            map(_Cut, planes, ("axial", "coronal", "sagittal"), ("LR", "LR", "AP"), strict=True)
        )
    return list(map(_Cut, planes, ("a slice", "along a row", "along a column"), strict=True))


def _label(cell: Axes, cut: _Cut) -> None:
    backing = {"facecolor": "black", "alpha": 0.6, "linewidth": 0, "pad": 1}
    style: dict[str, Any] = {"color": "white", "fontsize": 8, "bbox": backing}
    cell.text(0.02, 0.02, cut.name, va="bottom", transform=cell.transAxes, **style)
    for letter, across, side in zip(cut.sides, (0.02, 0.98), ("left", "right"), strict=False):
        cell.text(across, 0.5, letter, ha=side, va="center", transform=cell.transAxes, **style)
