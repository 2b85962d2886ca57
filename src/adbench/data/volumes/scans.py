"""Finding the volumes in a tree, and turning them into cached slices."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from adbench.data.io.archives import DAMAGED
from adbench.data.io.files import FileTree
from adbench.data.io.images import is_image
from adbench.data.pictures import in_parallel
from adbench.data.stacks import Alignment, Shape, VolumeFile
from adbench.data.volumes.aligned_files import as_written
from adbench.data.volumes.aligner import Aligner, method_key
from adbench.data.volumes.anatomy import find_head
from adbench.data.volumes.checks import coverage, refuse_label_map
from adbench.data.volumes.dicom import read_dicom
from adbench.data.volumes.nifti import NIFTI, files_of, oasis_space, read_nifti
from adbench.data.volumes.slicing import Slicing
from adbench.data.volumes.standard.quality import CHECKS
from adbench.data.volumes.volume import Volume
from adbench.errors import listing
from adbench.store.cache import Arrays, Entry, cached_arrays
from adbench.store.files import fingerprint

_ALLOW_PARTIAL = "slicing.allow_partial=true takes it as it is"
_UNCHECKED = (
    "were registered with no quality check, which preprocess=standard has: check their slices"
)
_TAKEN_IN_PART = (
    "lack part of the brain and fail their quality check, but slicing.allow_partial takes them"
)


def find_volumes(tree: FileTree, paths: Iterable[str]) -> dict[str, list[str]]:
    """Each volume's path with its files. An Analyze pair counts once, and a DICOM series is its folder."""
    volumes: dict[str, list[str]] = {}
    for path in paths:
        if NIFTI.search(path):
            volumes.setdefault(files_of(path)["image"], []).append(path)
        elif _is_dicom(tree, path):
            volumes.setdefault(path.rpartition("/")[0], []).append(path)
    return volumes


def find_images_and_volumes(tree: FileTree, paths: Sequence[str]) -> dict[str, list[str]]:
    """As ``find_volumes``, with each image as its own only file."""
    return find_volumes(tree, paths) | {path: [path] for path in paths if is_image(path)}


def is_volume(tree: FileTree, path: str) -> bool:
    """Whether the path names a volume's file, or a folder of DICOM files."""
    files = [path] if tree.is_file(path) else tree.below(path)
    return bool(NIFTI.search(path)) or any(_is_dicom(tree, file) for file in files)


def _is_dicom(tree: FileTree, path: str) -> bool:
    name = PurePosixPath(path.lower())
    if name.suffix in (".dcm", ".dicom", ".ima"):
        return True
    if name.name == "dicomdir" or (
        name.suffix[1:].isalpha() and name.suffix not in (".dic", ".mr")
    ):
        return False
    try:  # scanners also write names such as IM0001, or a bare UID
        with tree.open(path) as file:
            return file.read(132)[128:] == b"DICM"
    except (OSError, *DAMAGED):
        return True  # it may be a slice, so it must be reported as unreadable, not passed over


class Scans:
    """Slices the volumes of a tree. Their cache entries stay pinned while this object lives."""

    def __init__(self, tree: FileTree, slicing: Slicing) -> None:
        self._tree, self._slicing = tree, slicing
        self._settings = slicing.key(), method_key() if slicing.aligns else None
        self._alignments: dict[str, dict[str, Any]] = {}
        self._entries: dict[str, Entry] = {}

    def slice_all(self, paths: Sequence[str]) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
        """A row for each slice, what is wrong with each volume that gave none, and notes.

        The slices of an aligned scan have its ``quality``, and a ``failure`` if it may not be used.
        """
        # All are pinned first, or slicing one could evict those that come next.
        list(in_parallel(self._pin, paths, "Finding scans", 16))
        if self._slicing.aligns and paths:
            threads = self._aligner.workers.count
            found = in_parallel(self._facts, paths, "Aligning scans", threads=threads)
        else:
            found = in_parallel(self._facts, paths, "Slicing scans")
        rows, problems = [], {}
        doubted: dict[str, list[str]] = {}
        for path, facts in zip(paths, found, strict=True):
            if isinstance(facts, str):
                problems[path] = facts
                continue
            if alignment := facts.get("alignment"):
                self._alignments[path] = alignment
                facts |= {"quality": round(alignment["quality"], 3), "failure": alignment["reason"]}
            if facts["cut"] and alignment and self._slicing.allow_partial:
                facts |= {"failure": None, "doubts": [*facts["doubts"], _TAKEN_IN_PART]}
            elif facts["cut"] and alignment:
                facts["failure"] += f" ({_ALLOW_PARTIAL})"
            elif facts["cut"] and not self._slicing.allow_partial:
                problems[path] = (
                    f"it is incomplete: the head is cut off at the {' and '.join(facts['cut'])}, so "
                    f"slices are missing or lay outside the field of view ({_ALLOW_PARTIAL})"
                )
                continue
            for doubt in facts["doubts"]:
                doubted.setdefault(doubt, []).append(path)
            for index, digest in enumerate(facts["digests"]):
                rows.append({"volume": path, "slice": index, "digest": digest} | facts)
        notes = [
            f"{len(some):,} scans {doubt} ({listing(some, 3)})." for doubt, some in doubted.items()
        ]
        columns = [
            "volume",
            "slice",
            "digest",
            "size",
            "format",
            "field_strength",
            "quality",
            "failure",
        ]
        return pd.DataFrame(rows, columns=columns), problems, notes

    def exists(self, path: str) -> bool:
        named = files_of(path).values()
        return any(map(self._tree.is_file, named)) or bool(self._tree.below(path))

    def picture(self, path: str) -> Image.Image:
        """A slice of a volume that ``slice_all`` has read. They are asked for in no order."""
        volume, _, index = path.rpartition("#")
        return Image.fromarray(np.array(self._entries[volume].array("slices")[int(index)]))

    def volume_file(self, path: str) -> VolumeFile:
        """One of the volumes that ``slice_all`` has read."""
        key, facts = self._entries[path].path.name, self._alignments.get(path)
        if facts:
            scan = partial(self._aligner.aligned, facts["key"], partial(self._read, path))
            alignment = Alignment(**facts, read=scan)
            return VolumeFile(
                key, lambda shape: self._slicing.aligned_volume(scan(), shape), alignment
            )

        def read(shape: Shape) -> np.ndarray:
            return cached_arrays(
                "heads",
                (key, shape),
                lambda: {"head": self._slicing.whole_head(self._read(path), shape)},
            )["head"]

        return VolumeFile(key, read)

    @cached_property
    def _aligner(self) -> Aligner:
        return Aligner(self._slicing.template, self._slicing.template_key)

    def _pin(self, path: str) -> None:
        with suppress(OSError):  # reported when it is sliced
            self._entry(path)

    def _entry(self, path: str) -> Entry:
        if path not in self._entries:
            self._entries[path] = Entry("scans", self._key(path, self._files(path)))
        return self._entries[path]

    def _key(self, path: str, files: list[str]) -> object:
        return self._settings, [self._tree.stamp(each) for each in files], oasis_space(path)

    def _facts(self, path: str) -> dict | str:
        try:
            return json.loads(str(self._cached_slices(path)["facts"]))
        except OSError as error:
            if error.filename and not str(error.filename).startswith(str(self._tree.root)):
                raise  # the cache is at fault, not the scan
            return error.strerror or str(error)

    def _cached_slices(self, path: str) -> Arrays:
        def compute() -> Arrays:
            volume = self._read(path)
            if not (self._slicing.aligns and as_written(volume, self._slicing.template_key)):
                refuse_label_map(volume.values)
            slices, facts = (self._aligned if self._slicing.aligns else self._as_it_lies)(volume)
            facts |= {
                "size": "×".join(map(str, volume.values.shape)),
                "format": volume.format,
                "field_strength": volume.field_strength,
                "digests": [hashlib.sha256(picture).hexdigest() for picture in slices],
            }
            return {"slices": slices, "facts": np.array(json.dumps(facts))}

        return self._entry(path).arrays(compute)

    def _as_it_lies(self, volume: Volume) -> tuple[np.ndarray, dict[str, Any]]:
        head = find_head(volume)
        cut, doubts = coverage(volume, head)
        if self._slicing.template:
            doubts += (_UNCHECKED,)
        return self._slicing(volume, head), {"cut": cut, "doubts": volume.doubts + doubts}

    def _aligned(self, volume: Volume) -> tuple[np.ndarray, dict[str, Any]]:
        """Here a scan is cut off if its brain is: a trimmed scalp misplaces no slice."""
        key = self._aligner.name(volume)
        scan = self._aligner.aligned(key, lambda: volume)
        return self._slicing.aligned_slices(scan), {
            "cut": scan.measures.get("outside", 0) > CHECKS["outside"].limit,
            "doubts": volume.doubts,
            "alignment": {"key": key, "quality": scan.quality, "reason": scan.reason},
        }

    def _files(self, path: str) -> list[str]:
        if NIFTI.search(path):
            files = list(files_of(path).values())
            if absent := [file for file in files if not self._tree.is_file(file)]:
                raise OSError(f"{PurePosixPath(absent[0]).name} is missing")
            return files
        inside = [path] if self._tree.is_file(path) else self._tree.below(path)
        files = [file for file in inside if _is_dicom(self._tree, file)]
        if not files:
            raise OSError(
                "it is no image, NIfTI, Analyze or FreeSurfer volume, or folder of DICOM files"
            )
        return [file for file in files if file.rpartition("/")[0] == path] or files

    def _read(self, path: str) -> Volume:
        files = self._files(path)
        if fingerprint(self._key(path, files)) != self._entry(path).path.name:
            raise OSError("it changed while adbench was running")
        return read_nifti(self._tree, path) if NIFTI.search(path) else read_dicom(self._tree, files)
