"""A folder for each class, holding images, NIfTI or Analyze volumes, or DICOM series."""

import re
from dataclasses import replace
from pathlib import Path, PurePosixPath

import pandas as pd

from adbench.data.cells import visit_order
from adbench.data.dataset import Dataset
from adbench.data.files import ARCHIVE
from adbench.data.sources.class_folders import (
    note_other_files,
    split_named,
    split_of,
    unpacked_first,
)
from adbench.data.sources.collect import Download, Skip
from adbench.data.volumes.scans import find_images_and_volumes
from adbench.data.volumes.slicing import Slicing
from adbench.errors import InputError


def read_folder(
    root: Path | None,
    subject_pattern: str | None = None,
    one_image_each: bool = False,
    slicing: Slicing | None = None,
    skip: Skip = (),
) -> Dataset:
    download = Download.at(root, "the folder or zip that has a folder for each class")
    tree = download.tree
    found = find_images_and_volumes(tree, tree.paths)
    paths = unpacked_first(sorted(found))
    note_other_files(download, (file for path in paths for file in found[path]))
    # A class folder may itself be a DICOM series, so a series is placed by one of its files.
    tails = _below_wrappers(
        [PurePosixPath(found[path][0]).parts for path in paths], tree.root.resolve().name
    )
    classes = [next((part for part in tail[:-1] if not split_named(part)), None) for tail in tails]
    entries = pd.DataFrame(
        {
            "path": paths,
            "label": [name and ARCHIVE.sub("", name) for name in classes],
            "split": [split_of(tail[:-1]) for tail in tails],
            "tail": ["/".join(tail) for tail in tails],
            "why": "it is in no class folder",
        },
        dtype=object,
    )
    entries = with_stated_subjects(entries, subject_pattern, one_image_each)
    dataset = download.dataset(tree.root.resolve().name, entries, slicing, skip)
    return replace(dataset, subject_problem="the folders name no subjects")


def _below_wrappers(paths: list[tuple[str, ...]], parent: str) -> list[tuple[str, ...]]:
    """Drop the folders that hold everything, and a second copy's folder that repeats its parent's name."""
    while len(tops := {parts[0] for parts in paths if len(parts) > 1}) == 1:
        deeper = any(len(parts) > 2 for parts in paths)
        if not deeper or split_named(top := tops.pop()):
            break
        parent, paths = top, [parts[1:] or parts for parts in paths]
    return [parts[1:] if parts[0] == parent and len(parts) > 2 else parts for parts in paths]


def with_stated_subjects(
    entries: pd.DataFrame, pattern: str | None, one_image_each: bool
) -> pd.DataFrame:
    """The subject is the group named ``subject``, else the first group, else the whole match."""
    if pattern is None:
        return entries.assign(subject=entries["path"]) if one_image_each else entries
    if one_image_each:
        raise InputError("Give data.subject_pattern or data.one_image_each, but not both.")
    try:
        form = re.compile(str(pattern))
    except re.error as error:
        raise InputError(f"data.subject_pattern is not a regular expression: {error}.") from error
    group: str | int = "subject" if "subject" in form.groupindex else min(form.groups, 1)
    matches = [
        form.search(path.rpartition("/")[2]) or form.search(path) for path in entries["path"]
    ]
    entries = entries.assign(subject=[(match and match[group]) or None for match in matches])
    if "scan" in form.groupindex:
        entries["scan"] = [match and visit_order(match["scan"] or "0") for match in matches]
    return entries
