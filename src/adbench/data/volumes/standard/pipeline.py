"""Standard preprocessing of one T1 scan, from a whole head to an aligned, scaled, checked brain."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK
import torch
from scipy import ndimage
from threadpoolctl import threadpool_limits

from adbench.data.aligned import AlignedScan
from adbench.data.volumes.standard import quality
from adbench.data.volumes.standard.bias import bias_field
from adbench.data.volumes.standard.extraction import brain_mask, brain_probability
from adbench.data.volumes.standard.grids import Grid, Image, box
from adbench.data.volumes.standard.intensity import (
    grey_levels,
    white_matter_level,
    with_dark_background,
)
from adbench.data.volumes.standard.pose import rough_pose
from adbench.data.volumes.standard.registration import Unalignable, find_pose, refine
from adbench.data.volumes.standard.template import WORKING_SPACING, Brain, Template, load_template
from adbench.data.volumes.volume import Volume

_FINEST = 1.0  # millimetres
_SCALP = 18  # millimetres from the brain
_NARROWEST = 60  # millimetres
_MOST_VOXELS, _SIDE = 400**3, 256  # more are averaged down to about this side, to save memory


@dataclass(frozen=True)
class _Head:
    """A head with what is known of it, all in the same millimetres."""

    image: Image
    probability: Image
    gain: Image  # the brightness of white matter at each place

    def moved(self, transform: np.ndarray) -> _Head:
        return _Head(*(each.moved(transform) for each in (self.image, self.probability, self.gain)))

    def brain(self, grid: Grid) -> Brain:
        mask = brain_mask(self.probability, grid)
        points, values = grid.points(mask), np.zeros(grid.shape, np.float32)
        values[mask] = self.image.binned(grid.spacing[0]).at(points) / self.gain.at(points)
        return Brain(values, mask, grid)


def preprocess(volume: Volume, template: Path | None = None) -> AlignedScan:
    """Extract the brain, correct its bias, register it, scale its intensities and check it.

    A bad scan fails and never raises. A ``template`` that is not a skull-stripped volume raises
    InputError. A call holds torch, ITK and BLAS to one thread, which is a setting of the whole
    process, so run calls side by side in processes, not threads.
    """
    with _one_thread():
        mni, target = load_template(), load_template(template)
        grid = target.box(float(np.clip(volume.spacing.min().round(2), _FINEST, 10)))
        try:
            return _aligned(_working_copy(volume), mni, target, grid)
        except Unalignable as failure:
            empty = np.zeros(grid.shape, np.uint8)
            return AlignedScan(
                empty, empty > 0, grid.affine, np.eye(4), np.eye(4), 0.0, str(failure)
            )


def _aligned(image: Image, mni: Template, target: Template, grid: Grid) -> AlignedScan:
    """The check is always against MNI152, so that its limits hold with any template."""
    pose = rough_pose(image.binned(WORKING_SPACING), mni)
    head = _corrected(image.moved(pose), mni)
    step = refine(head.brain(mni.grid), head.image.grid, mni, np.eye(4))
    head, to_mni = head.moved(step), step @ pose
    brain = head.brain(mni.grid)
    measures = quality.measure(image, to_mni, brain, mni)
    step = np.eye(4)
    if target is not mni:
        start = find_pose(brain, head.image.grid, target)
        step = refine(brain, head.image.grid, target, start)
        head = head.moved(step)
        overlap = quality.dice(brain_mask(head.probability, target.grid), target.mask)
        measures["overlap"] = min(measures["overlap"], overlap)
    brain = head.brain(grid)
    score, reason = quality.judge(measures)
    return AlignedScan(
        grey_levels(brain.values),
        brain.mask,
        grid.affine,
        step @ to_mni,
        np.linalg.inv(step),
        score,
        reason,
        {name: float(value) for name, value in measures.items()},
    )


def _working_copy(volume: Volume) -> Image:
    if (field := volume.spacing * volume.values.shape).min() < _NARROWEST:
        size = "×".join(f"{side:.3g}" for side in field)
        raise Unalignable(f"its field of view, {size} mm, is too small for a brain")
    spacing = _FINEST
    if volume.values.size > _MOST_VOXELS:
        spacing = max(
            spacing, volume.spacing.min() * np.ceil(volume.values.size ** (1 / 3) / _SIDE)
        )
    image = Image(volume.values, volume.affine).binned(spacing)
    return Image(with_dark_background(image.values), image.affine)


def _corrected(image: Image, mni: Template) -> _Head:
    """The final mask and the bias field of a head that is roughly in place."""
    coarse = image.binned(WORKING_SPACING)
    probability = brain_probability(_without_bright_air(coarse, mni), mni.bounds, 0.17)
    mask, values = brain_mask(probability, mni.grid), coarse.on(mni.grid)
    if not values[mask].any():
        raise Unalignable("no brain was found in it")
    bias = bias_field(values, mask, mni)
    values[mask] /= bias.at(mni.grid.points(mask))
    gain = Image(bias.values * white_matter_level(values, mask), bias.affine)
    return _Head(image, probability, gain)


def _without_bright_air(head: Image, mni: Template) -> Image:
    """An MP2RAGE's bright noise would make the brain look dark to the network, and its mask small."""
    brain = head.at(mni.grid.points(mni.mask)[::10])
    if np.quantile(head.values[::2, ::2, ::2], 0.25) < 0.25 * np.median(brain):
        return head
    grid = box(mni.bounds, WORKING_SPACING, 2 * _SCALP)
    outside = Image(mni.mask, mni.grid.affine).on(grid) < 0.5
    near = ndimage.distance_transform_edt(outside, WORKING_SPACING) < _SCALP
    return Image(head.on(grid) * near, grid.affine)


@contextlib.contextmanager
def _one_thread() -> Iterator[None]:
    """Sums then run in one order, so results repeat exactly."""
    itk = SimpleITK.ProcessObject
    torch_threads, itk_threads = torch.get_num_threads(), itk.GetGlobalDefaultNumberOfThreads()
    torch.set_num_threads(1)
    itk.SetGlobalDefaultNumberOfThreads(1)
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(torch_threads)
        itk.SetGlobalDefaultNumberOfThreads(itk_threads)
