"""Measures of faults in acquisition and conversion, taken along a scan's own axes.

Points are in the image's millimetres, one to a row.
"""

import numpy as np
from scipy import fft, ndimage, special

from adbench.data.volumes.standard.grids import Image

_NEAREST_GHOST = 8  # millimetres
_NEARBY = 13  # slices
_THICK = 3  # millimetres, beyond which slices are expected to blur


def jump(head: Image, points: np.ndarray) -> float:
    """The largest difference between neighbouring slices, over that between the slices nearby."""
    voxels, worst = _voxels(head, points, 1), 1.0
    for axis, step in enumerate(np.eye(3, dtype=int)):
        change = np.abs(_at(head, voxels + step) - _at(head, voxels))
        means = _slice_means(voxels[:, axis], change)
        usual = ndimage.percentile_filter(means, 75, _NEARBY, mode="mirror")
        worst = np.max(means[usual > 0] / usual[usual > 0], initial=worst)
    return worst


def gap(head: Image, points: np.ndarray) -> float:
    """The largest loss of agreement between the edges of neighbouring slices, as a share.

    It nears 1 where slices have been left out.
    """
    reach = np.maximum(np.rint(2 / head.grid.spacing), 1).astype(int)
    voxels, worst = _voxels(head, points, reach + 1), 0.0

    def slope(places: np.ndarray, across: np.ndarray) -> np.ndarray:
        return np.sign(_at(head, places + across) - _at(head, places - across))

    for axis, step in enumerate(np.eye(3, dtype=int)):
        in_plane = np.delete(np.diag(reach), axis, 0)
        alike = [slope(voxels, across) * slope(voxels + step, across) for across in in_plane]
        means = _slice_means(voxels[:, axis], np.mean(alike, 0))
        usual = ndimage.percentile_filter(means, 25, _NEARBY, mode="mirror")
        telling = usual > 0.25  # thick or noisy slices agree too little at the best of times
        worst = np.max(1 - means[telling] / usual[telling], initial=worst)
    return worst


def _voxels(head: Image, points: np.ndarray, border: int | np.ndarray) -> np.ndarray:
    """Shaken, since points on a lattice could miss every other slice."""
    points = points + np.random.default_rng(0).uniform(-1, 1, points.shape)
    voxels = np.rint(head.grid.indices(points)).astype(int)
    return voxels[((voxels >= border) & (voxels + border < head.values.shape)).all(1)]


def _at(head: Image, voxels: np.ndarray) -> np.ndarray:
    return head.values[tuple(voxels.T)]


def _slice_means(slices: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Of the slices that hold much of the brain."""
    counts = np.bincount(slices)
    wide = counts > 0.3 * counts.max(initial=0)
    return np.bincount(slices, values)[wide] / counts[wide]


def ghosts(head: Image) -> float:
    """The highest correlation of the head's grain with itself, shifted along one of its axes."""
    grain, worst = np.sign(_grain(head)), 0.0
    for axis, spacing in enumerate(head.grid.spacing):
        side, least = grain.shape[axis], max(round(_NEAREST_GHOST / spacing), 3)
        planes = np.moveaxis(grain, axis, -1)
        power = sum((np.abs(fft.rfft(plane, 2 * side)) ** 2).sum(0) for plane in planes)
        lags = fft.irfft(power)[:side]
        worst = max(worst, lags[least:].max(initial=0) / max(lags[0], 1))
    return worst


def noise(head: Image, white_matter: np.ndarray) -> float:
    """Its standard deviation at these points, over their brightness."""
    grain, level = _grain(head), np.quantile(head.at(white_matter), 0.75)
    if not level:
        return 1.0
    voxels = head.grid.indices(white_matter).astype(int).clip(0, np.array(grain.shape) - 1)
    values = grain[tuple(voxels.T)]
    spread = np.median(np.abs(values - np.median(values))) / special.ndtri(0.75)
    return float(spread / level)


def _grain(head: Image) -> np.ndarray:
    """Differences along all three axes, which leave noise of the same size and little anatomy."""
    return np.diff(np.diff(np.diff(head.values, axis=0), axis=1), axis=2) / np.float32(np.sqrt(8))


def sharpness(head: Image, points: np.ndarray) -> float:
    """Curvature over 3 mm against that over 9 mm, along the most blurred axis of thin slices."""
    here = head.at(points)
    most = 0.3 * here.max(initial=0)  # or the walls of large ventricles would count as blur

    def curvature(step: np.ndarray) -> float:
        bend = head.at(points - step) + head.at(points + step) - 2 * here
        return float(np.abs(bend).clip(0, most).sum())

    spacing = head.grid.spacing
    axes = (head.affine[:3, :3] / spacing).T[spacing <= max(_THICK, spacing.min())]
    return min(curvature(3 * axis) / max(curvature(9 * axis), 1e-30) for axis in axes)
