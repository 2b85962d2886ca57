"""Caches for the costly stages, so that other heads and folds do not repeat them.

Every entry keeps the seconds that it took, so that a run's cost does not depend on who came first.
"""

import hashlib
import json
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from importlib.metadata import version
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from adbench.data.rows import Rows
from adbench.methods.base import ProgressHook
from adbench.methods.inference import PREDICT_BATCH, evaluating
from adbench.storage import cache_folder, fingerprint
from adbench.weights import save_tensors

Stage = tuple[dict[str, Tensor], Any]  # tensors, and anything that JSON can hold


def tensor_digest(*tensors: Tensor) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor.contiguous().numpy(force=True).tobytes())
    return digest.hexdigest()


def _entry_name(key: object) -> str:
    return fingerprint(version("adbench"), version("torch"), key)


class Reuse:
    """``saved_seconds`` adds up the work that this object found already done."""

    def __init__(self) -> None:
        self.saved_seconds = 0.0

    def stage(self, kind: str, key: object, compute: Callable[[], Stage]) -> Stage:
        path = cache_folder(kind) / f"{_entry_name(key)}.safetensors"
        try:
            with safe_open(path, "pt") as stored:
                seconds, facts = json.loads(stored.metadata()["stage"])
                tensors = {name: stored.get_tensor(name) for name in list(stored.keys())}
        except (FileNotFoundError, SafetensorError):
            started = time.perf_counter()
            tensors, facts = compute()
            seconds = time.perf_counter() - started
            save_tensors(tensors, path, {"stage": json.dumps([seconds, facts])})
        else:
            self.saved_seconds += seconds
        return tensors, facts

    def features(
        self,
        extractor: nn.Module,
        key: object,
        rows: Rows,
        device: torch.device | str,
        progress: ProgressHook,
    ) -> Tensor:
        """Features of each image, stored under its pixels."""
        path = cache_folder("features") / f"{_entry_name(key)}.sqlite"
        path.parent.mkdir(parents=True, exist_ok=True)
        found: list[np.ndarray] = []
        with (
            closing(sqlite3.connect(path, timeout=600)) as store,
            evaluating(extractor, device) as extract,
        ):
            store.execute(
                "CREATE TABLE IF NOT EXISTS features (image TEXT PRIMARY KEY, seconds REAL, vector BLOB)"
            )
            for images in rows.batches(PREDICT_BATCH):
                found += self._batch_features(store, extract, images)
                progress(len(found) / len(rows), "features")
        return torch.from_numpy(np.stack(found))

    def _batch_features(
        self,
        store: sqlite3.Connection,
        extract: Callable[[Tensor], Tensor],
        images: Tensor,
    ) -> list[np.ndarray]:
        names = [tensor_digest(image) for image in images]
        query = "SELECT seconds, vector FROM features WHERE image = ?"
        entries = [store.execute(query, [name]).fetchone() for name in names]
        self.saved_seconds += sum(entry[0] for entry in entries if entry)
        if missing := [index for index, entry in enumerate(entries) if entry is None]:
            started = time.perf_counter()
            vectors = extract(images[missing])
            seconds = (time.perf_counter() - started) / len(missing)
            with store:
                for index, vector in zip(missing, vectors, strict=True):
                    entries[index] = (seconds, vector.numpy().tobytes())
                    store.execute(
                        "INSERT OR IGNORE INTO features VALUES (?, ?, ?)",
                        (names[index], *entries[index]),
                    )
        return [np.frombuffer(entry[1], np.float32) for entry in entries]
