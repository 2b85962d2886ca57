"""A seeded brain phantom: individual anatomy, neighbouring slices and graded atrophy."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter

SIZE = 128
BACKGROUND, FLUID, GREY_MATTER, WHITE_MATTER = range(4)
_BRIGHTNESS = np.array([0.0, 0.10, 0.55, 0.85])


@dataclass(frozen=True)
class Phantom:
    """One person's slices. Every array has the shape (slices, SIZE, SIZE)."""

    pixels: np.ndarray
    tissue: np.ndarray
    atrophy: np.ndarray  # true where fluid has replaced tissue


def draw_phantom(rng: np.random.Generator, slices: int, severity: float) -> Phantom:
    """Draw one person. Severity runs from 0 (healthy) to 1, and widens ventricles and sulci."""
    axis = np.linspace(-1, 1, SIZE)
    height = np.linspace(-1, 1, slices)[:, None, None]
    x = (axis[None, None, :] - rng.normal(0, 0.008)) / rng.normal(0.76, 0.012)
    y = (axis[None, :, None] - rng.normal(0, 0.008)) / rng.normal(0.88, 0.012)
    radius = np.hypot(x, y) / (1 - 0.015 * height)
    # The folding pattern is the person's signature, and drifts slowly from slice to slice.
    folds = gaussian_filter(rng.normal(size=(slices, SIZE, SIZE)), (3.0, 3.2, 3.2))
    folds = np.abs(folds / folds.std(axis=(1, 2), keepdims=True))
    depth = np.clip((radius - 0.45) / 0.2, 0, 1)
    ventricle_scale = rng.normal(1, 0.04) * (1 + 0.06 * height)

    def tissue_at(level: float) -> np.ndarray:
        sulcus = 0.10 + 0.42 * level
        width, length = (0.06 + 0.17 * level), (0.22 + 0.26 * level)
        centre = 0.02 + width + 0.35 * y**2
        ventricle = np.hypot((np.abs(x) - centre) / width, (y + 0.03) / length) / ventricle_scale
        tissue = np.full(radius.shape, WHITE_MATTER, np.uint8)
        tissue[(folds < (sulcus + 0.5) * depth) | (radius > 0.93) | (ventricle < 1.2)] = GREY_MATTER
        tissue[(folds < sulcus * depth) | (ventricle < 1)] = FLUID
        tissue[radius > 1] = BACKGROUND
        return tissue

    tissue = tissue_at(max(severity + rng.normal(0, 0.05), -0.1))
    signal = gaussian_filter(_BRIGHTNESS[tissue], (0, 0.6, 0.6)) * rng.normal(1, 0.02)
    signal += rng.normal(0, 0.02, signal.shape) * (tissue != BACKGROUND)
    return Phantom(
        pixels=np.rint(signal.clip(0, 1) * 255).astype(np.uint8),
        tissue=tissue,
        atrophy=(tissue == FLUID) & (tissue_at(0) != FLUID),
    )
