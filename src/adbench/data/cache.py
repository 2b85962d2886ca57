"""The pixel cache: each distinct picture decoded once, at one size, into a memory-mapped array."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from adbench.data.dataset import Dataset
from adbench.data.images import resize
from adbench.errors import InputError, listing
from adbench.storage import atomic, cache_folder, fingerprint

_DECODER_VERSION = 1  # raise it when the same file would decode to other pixels


@dataclass(frozen=True)
class Pixels:
    """``distinct[position[i]]`` is the picture of manifest row ``i``.

    Pictures are stored in the order of their digests, which no renaming or reordering changes.
    """

    distinct: np.ndarray
    position: np.ndarray
    key: str


def cached_array(kind: str, key: str, write: Callable[[Path], None]) -> np.ndarray:
    path = cache_folder(kind) / f"{key}.npy"
    try:
        return np.load(path, mmap_mode="r")
    except (FileNotFoundError, ValueError, EOFError):  # absent or cut short
        with atomic(path) as partial:
            write(partial)
    return np.load(path, mmap_mode="r")


def cached_pixels(dataset: Dataset, size: int) -> Pixels:
    manifest = dataset.manifest
    digests, first, position = np.unique(
        manifest["digest"].to_numpy(object), return_index=True, return_inverse=True
    )
    key = fingerprint(_DECODER_VERSION, size, digests.tolist())

    def decode_all(target: Path) -> None:
        problems = []
        header = {"descr": "|u1", "fortran_order": False, "shape": (len(digests), size, size)}
        paths = manifest["path"].iloc[first]
        with target.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)
            for row, path in enumerate(tqdm(paths, "Reading images", leave=False, disable=None)):
                try:
                    picture = resize(dataset.read(path), size)
                except OSError as error:
                    problems += [f"{twin} ({error})" for twin in manifest["path"][position == row]]
                else:
                    file.write(picture.tobytes())
        if problems:
            raise InputError(
                f"Cannot read {listing(sorted(problems))}. Replace or remove these files."
            )

    return Pixels(cached_array("pixels", key, decode_all), position, key)
