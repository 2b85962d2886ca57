"""Each vector's nearest others, without ever holding a matrix of all pairs."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from adbench.data.pictures import in_parallel

#: Up to so many vectors, comparing every pair is as fast as an index, and misses nothing.
_MOST_COMPARED = 40_000
_BLOCK = 256
_BUNDLE = 32
_EFFORT = 48  # how many candidates a walk through the index keeps


def nearest_pairs(vectors: np.ndarray, count: int, groups: np.ndarray | None = None) -> np.ndarray:
    """Distinct pairs (i < j) that join each vector to its nearest by dot product in other groups."""
    total = len(vectors)
    groups = np.arange(total) if groups is None else groups
    order = np.argsort(groups, kind="stable")
    search = _among_all if total <= _MOST_COMPARED else _by_index
    nearest = np.concatenate(list(search(vectors[order], count, groups[order])))
    rows, ranks = np.nonzero(nearest >= 0)
    pairs = np.sort(order[np.column_stack([rows, nearest[rows, ranks]])], axis=1)
    return np.column_stack(np.divmod(np.unique(pairs[:, 0] * total + pairs[:, 1]), total))


def _among_all(vectors: np.ndarray, count: int, groups: np.ndarray) -> Iterator[np.ndarray]:
    """For sorted groups, blocks of (vectors, count) positions, with -1 where there are too few."""
    total = len(vectors)
    first, last = (np.searchsorted(groups, groups, side) for side in ("left", "right"))
    bundles = max(-(-total // _BUNDLE), count)
    scores = np.full((min(_BLOCK, total), _BUNDLE * bundles), -np.inf, np.float32)
    for start in range(0, total, _BLOCK):
        block = scores[: total - start]
        np.matmul(vectors[start : start + _BLOCK], vectors.T, out=block[:, :total])
        for row, values in enumerate(block, start):
            values[first[row] : last[row]] = -np.inf
        # The best values lie in the bundles with the best maxima, and maxima are far cheaper than sorting.
        best = _top(block.reshape(len(block), _BUNDLE, bundles).max(axis=1), count)
        columns = (best[:, :, None] + bundles * np.arange(_BUNDLE)).reshape(len(block), -1)
        columns = np.take_along_axis(columns, _top(np.take_along_axis(block, columns, 1), count), 1)
        yield np.where(np.isfinite(np.take_along_axis(block, columns, 1)), columns, -1)


def _by_index(vectors: np.ndarray, count: int, groups: np.ndarray) -> Iterator[np.ndarray]:
    """The same, but for a rare miss, through a graph of near neighbours (HNSW)."""
    import faiss  # which few data sets need

    index: Any = faiss.index_factory(vectors.shape[1], "HNSW16,SQ8", faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction = _EFFORT
    index.train(vectors)
    index.add(vectors)

    def search(bounds: tuple[int, int]) -> np.ndarray:
        outside = faiss.IDSelectorNot(faiss.IDSelectorRange(*bounds))
        others = faiss.SearchParametersHNSW(sel=outside, efSearch=_EFFORT)  # type: ignore[call-arg]
        return index.search(vectors[slice(*bounds)], count, params=others)[1]

    starts = np.unique(groups, return_index=True)[1].tolist()
    return in_parallel(search, list(pairwise([*starts, len(groups)])), "Finding look-alikes", 64)


def _top(values: np.ndarray, count: int) -> np.ndarray:
    return np.argpartition(values, -count, axis=1)[:, -count:]


def components(pairs: np.ndarray, total: int) -> np.ndarray:
    """A number for each item, shared by those that the pairs connect."""
    graph = coo_array((np.ones(len(pairs), bool), tuple(pairs.T)), shape=(total, total))
    return connected_components(graph, directed=False)[1]
