"""The search for look-alikes on sets far larger than Kaggle's, and what its index misses."""

import time

import cv2
import numpy as np
from harness import row

import adbench
from adbench.data.identity.likeness import sketches, term_sizes
from adbench.data.identity.neighbours import nearest_pairs

_WARPS, _CANDIDATES = 2000, 12


def search(training):
    """The Kaggle slices, a turned and mirrored copy of each, and smooth warps that pass for new people."""
    pictures = adbench.load_data(*training.data, "input_size=128")[1]
    rng, count = np.random.default_rng(0), len(pictures)
    grid = np.indices((128, 128), np.float32)[::-1].transpose(1, 2, 0)
    noise = (rng.standard_normal(grid.shape, np.float32) for _ in range(_WARPS))
    warps = [cv2.GaussianBlur(each, (0, 0), 9) for each in noise]
    warps = [grid + 3 * warp / warp.std() for warp in warps]

    def turned(picture):
        turn = cv2.getRotationMatrix2D((64, 64), rng.uniform(-30, 30), rng.uniform(0.85, 1.1))
        return cv2.warpAffine(picture[:, ::-1], turn, (128, 128))

    def warped(picture):
        return cv2.remap(picture, warps[rng.integers(_WARPS)], None, cv2.INTER_LINEAR)

    sizes = np.concatenate(
        [
            term_sizes(np.stack([change(each) for each in pictures]), np.arange(count))
            for change in (np.asarray, turned, *[warped] * 98)
        ]
    )
    for some in (sizes[: 10 * count], sizes):
        vectors, started = sketches(some, some.mean(0), some.std(0)), time.perf_counter()
        pairs = nearest_pairs(vectors, _CANDIDATES)
        seconds = time.perf_counter() - started
        found = (pairs[pairs[:, 0] < count] @ [-1, 1] == count).sum()
        row(
            f"the search for look-alikes, {len(some):,} images",
            f"{seconds:.0f} s, and finds {found:,} of {count:,} planted copies",
        )
