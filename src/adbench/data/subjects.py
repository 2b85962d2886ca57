"""Recover who is who in a set of neighbouring slices, from the pixels alone."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.ndimage import gaussian_filter1d

from adbench.data.cache import cached_array, cached_pixels
from adbench.data.dataset import Dataset
from adbench.errors import InputError, listing
from adbench.storage import fingerprint

RECOVERY_SIZE = 128
_NEIGHBOURS = 6
_BLOCK = 512
# On the Kaggle set, neighbouring slices score at least 0.83 and different people at most 0.57.
_WEAKEST_LINK = 0.7
_MARGIN = 0.03
_METHOD_VERSION = 1


class UnsureError(InputError):
    """The pixels do not establish who is who."""


@dataclass(frozen=True)
class Links:
    """Candidate pairs of neighbouring slices, most similar first."""

    pairs: np.ndarray
    similarity: np.ndarray


def with_recovered_subjects(dataset: Dataset) -> Dataset:
    """Add ``subject`` and ``slice`` to the manifest, or record why that would not be safe."""
    length = dataset.slices_per_subject
    if dataset.has_subjects or length is None:
        return dataset
    pixels = cached_pixels(dataset, RECOVERY_SIZE)

    def recover(target: Path) -> None:
        np.save(target, recover_chains(pixels.distinct, length))

    try:
        chains = cached_array("subjects", fingerprint(_METHOD_VERSION, pixels.key, length), recover)
    except UnsureError as error:
        return replace(dataset, subject_problem=str(error))
    chain, slice_ = np.divmod(np.argsort(chains, axis=None)[pixels.position], length)
    manifest = dataset.manifest.assign(subject=[f"s{number:03d}" for number in chain], slice=slice_)
    usual = manifest.groupby("subject")["label"].transform(lambda labels: labels.mode()[0])
    if (misfiled := manifest["label"] != usual).any():
        problem = (
            "these images are filed under another class than the other slices of the same "
            f"brain: {listing(manifest['path'][misfiled])}"
        )
        return replace(dataset, subject_problem=problem)
    return dataset.with_manifest(manifest).with_note(
        f"Subjects were recovered from the pixels: {len(chains):,} people with {length} slices each."
    )


def recover_chains(images: np.ndarray, length: int) -> np.ndarray:
    """Arrange distinct 128×128 images as (people, length) indices, each row in slice order.

    Splitting one person would be a leak, so this raises UnsureError unless every image falls into
    a complete chain, and every link is clearly stronger than any likeness between two chains.
    """
    if len(images) % length:
        raise UnsureError(
            f"each person has {length} slices, but there are {len(images):,} distinct images, "
            "so slices are missing or other images are mixed in"
        )
    links = _candidate_links(_signatures(images))
    chains, weakest = _join(links, len(images), len(images) // length)
    if broken := [chain for chain in chains if len(chain) != length]:
        raise UnsureError(
            f"{sum(map(len, broken)):,} of {len(images):,} images do not join into complete runs of "
            f"{length} neighbouring slices, so slices are missing or other images are mixed in"
        )
    ordered = np.array(sorted((_wide_end_first(chain, images) for chain in chains), key=min))
    person = np.argsort(ordered, axis=None) // length
    strangers = links.similarity[person[links.pairs[:, 0]] != person[links.pairs[:, 1]]]
    if strangers.max(initial=0) > weakest - _MARGIN:
        raise UnsureError(
            f"images of two apparent people are as alike ({strangers.max():.2f}) as neighbouring "
            f"slices of one ({weakest:.2f}), so some people may be present twice"
        )
    return ordered


def _signatures(images: np.ndarray) -> np.ndarray:
    """Unit vectors of each image's fine anatomy, less what all the images share."""
    identity = np.eye(RECOVERY_SIZE, dtype=np.float32)
    narrow, wide = (gaussian_filter1d(identity, sigma, axis=0) for sigma in (0.7, 3.0))
    detail = np.empty(images.shape, np.float32)
    for start in range(0, len(images), _BLOCK):
        block = images[start : start + _BLOCK].astype(np.float32)
        detail[start : start + _BLOCK] = narrow @ block @ narrow.T - wide @ block @ wide.T
    detail -= detail.mean(axis=0)
    detail /= np.sqrt(np.einsum("nij,nij->n", detail, detail))[:, None, None] + 1e-12
    return detail


def _candidate_links(signatures: np.ndarray) -> Links:
    """Find neighbours at half resolution, a block at a time, then score those pairs in full."""
    count = len(signatures)
    coarse = sum(signatures[:, row::2, column::2] for row in (0, 1) for column in (0, 1))
    coarse = np.reshape(coarse, (count, -1))
    coarse /= np.linalg.norm(coarse, axis=1, keepdims=True) + 1e-12
    keep = min(_NEIGHBOURS + 1, count)  # an image's nearest is itself
    nearest = np.concatenate(
        [
            np.argpartition(coarse[start : start + _BLOCK] @ coarse.T, -keep)[:, -keep:].copy()
            for start in range(0, count, _BLOCK)
        ]
    )
    pairs = np.column_stack([np.repeat(np.arange(count), keep), nearest.ravel()])
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0)
    similarity = np.array([np.vdot(signatures[a], signatures[b]) for a, b in pairs])
    order = np.argsort(-similarity, kind="stable")
    return Links(pairs[order], similarity[order])


def _join(links: Links, count: int, people: int) -> tuple[list[list[int]], float]:
    """Link the most similar pairs into paths. Returns the paths and the weakest link used."""
    groups = DisjointSet(range(count))
    linked: list[list[int]] = [[] for _ in range(count)]
    weakest = 1.0
    for (a, b), similarity in zip(links.pairs.tolist(), links.similarity, strict=True):
        if similarity < _WEAKEST_LINK or groups.n_subsets == people:
            break
        if len(linked[a]) < 2 and len(linked[b]) < 2 and groups.merge(a, b):
            linked[a].append(b)
            linked[b].append(a)
            weakest = float(similarity)
    chains = []
    for members in groups.subsets():
        chain = [min(member for member in members if len(linked[member]) < 2)]
        while len(chain) < len(members):
            chain.append(next(other for other in linked[chain[-1]] if other not in chain[-2:]))
        chains.append(chain)
    return chains, weakest


def _wide_end_first(chain: list[int], images: np.ndarray) -> list[int]:
    """The brain narrows towards the top of the head, which gives every chain the same direction."""

    def outline(image: np.ndarray) -> int:
        bright = image > 0.2 * image.max()
        return int(
            (bright.cumsum(1).astype(bool) & bright[:, ::-1].cumsum(1)[:, ::-1].astype(bool)).sum()
        )

    return chain if outline(images[chain[0]]) >= outline(images[chain[-1]]) else chain[::-1]
