"""Tissue segmenters. Each takes one grey slice in [0, 1] and returns a boolean mask."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter, uniform_filter
from skimage.filters import sobel, threshold_otsu
from skimage.segmentation import flood, slic, watershed

Segmenter = Callable[[np.ndarray], np.ndarray]


def memberships(values: np.ndarray, centres: np.ndarray, fuzzy: bool) -> np.ndarray:
    """(values, clusters): fuzzy c-means with m = 2, or k-means."""
    closeness = 1 / ((values[:, None] - centres) ** 2 + 1e-12)
    if fuzzy:
        return closeness / closeness.sum(axis=1, keepdims=True)
    return np.eye(len(centres))[closeness.argmax(axis=1)]


def cluster_centres(
    values: np.ndarray, sizes: np.ndarray, clusters: int, iterations: int, fuzzy: bool
) -> np.ndarray:
    centres = np.linspace(values.min(), values.max(), clusters)
    for _ in range(iterations):
        weights = sizes[:, None] * memberships(values, centres, fuzzy) ** 2
        totals = weights.sum(axis=0)
        np.divide(values @ weights, totals, out=centres, where=totals > 0)
    return centres


@dataclass(frozen=True)
class Superpixels:
    """Cluster the means of SLIC superpixels, weighted by size, and drop the darkest cluster."""

    fuzzy: bool = True
    superpixels: int = 400
    compactness: float = 0.1
    clusters: int = 3
    iterations: int = 50

    def __call__(self, image: np.ndarray) -> np.ndarray:
        regions = slic(image, self.superpixels, self.compactness, channel_axis=None, start_label=0)
        sizes = np.bincount(regions.ravel())
        means = np.bincount(regions.ravel(), image.ravel()) / sizes.clip(1)
        centres = cluster_centres(means, sizes, self.clusters, self.iterations, self.fuzzy)
        return (memberships(means, centres, self.fuzzy).argmax(axis=1) != centres.argmin())[regions]


@dataclass(frozen=True)
class Otsu:
    def __call__(self, image: np.ndarray) -> np.ndarray:
        return image > threshold_otsu(image)


@dataclass(frozen=True)
class AdaptiveThreshold:
    """Brighter than the local mean."""

    window: int = 35

    def __call__(self, image: np.ndarray) -> np.ndarray:
        # Half a grey level keeps rounding errors in a flat background from counting as tissue.
        return image > uniform_filter(image, self.window) + 0.5 / 255


@dataclass(frozen=True)
class Watershed:
    """Flood the Sobel gradient from dark and bright markers, set as shares of the brightest pixel."""

    dark: float = 0.2
    bright: float = 0.6

    def __call__(self, image: np.ndarray) -> np.ndarray:
        markers = np.select(
            [image <= self.dark * image.max(), image >= self.bright * image.max()], [1, 2]
        )
        return watershed(sobel(image), markers) == 2


@dataclass(frozen=True)
class RegionGrowing:
    """Everything connected to the brightest smoothed pixel and within a tolerance of it."""

    tolerance: float = 0.4

    def __call__(self, image: np.ndarray) -> np.ndarray:
        seed = np.unravel_index(gaussian_filter(image, 2).argmax(), image.shape)
        return flood(image, seed, tolerance=self.tolerance) & (image > 0)
