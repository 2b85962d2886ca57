"""Which classes a run tells apart, and the shuffled-label control."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from adbench.data.classes import HEALTHY, by_severity, class_named, stage_of
from adbench.data.dataset import Dataset, subject_labels
from adbench.errors import InputError, listing
from adbench.storage import derive_seed


def labelled_by_progression(dataset: Dataset) -> Dataset:
    """Only the MCI scans whose course is known, as sMCI and pMCI."""
    if "progression" not in dataset.manifest:
        raise InputError(
            "Stable and progressive MCI come from diagnoses at later visits, which this data does not "
            "give. They need data=adni or aibl with a diagnosis table, or BIDS sessions named by month."
        )
    rows = dataset.manifest.dropna(subset="progression")
    return replace(dataset, classes=by_severity(rows["progression"])).with_manifest(
        rows.assign(label=rows["progression"])
    )


def apply_task(
    dataset: Dataset,
    merge: str | None,
    classes: Sequence[object] | None,
    stages: Sequence[str] | None = None,
) -> Dataset:
    """Keep the chosen classes and stages (all by default), then merge them."""
    kept = _chosen(dataset.classes, classes)
    if stages is not None:
        kept = [name for name, stage in zip(kept, _stages(kept), strict=True) if stage in stages]
    names = dict(zip(kept, _merged_names(kept, merge), strict=True))
    merged = tuple(dict.fromkeys(names.values()))
    if len(merged) < 2:
        raise InputError(
            f"A classifier needs at least two classes, but this task leaves only {listing(merged)} "
            f"(the data has {listing(dataset.classes)}). Check data.root and task."
        )
    rows = dataset.manifest[dataset.manifest["label"].isin(kept)]
    return replace(dataset, classes=merged).with_manifest(
        rows.assign(label=rows["label"].map(names))
    )


def _chosen(present: Sequence[str], wanted: Sequence[object] | None) -> list[str]:
    if wanted is None:
        return list(present)
    if not isinstance(wanted, list | tuple):
        raise InputError(f"task.classes must be a list such as [{','.join(present[:2])}].")
    kept = {name for each in wanted for name in class_named(each, present)}
    return [name for name in present if name in kept]


def _stages(classes: Sequence[str]) -> list[str | None]:
    if unknown := [name for name in classes if stage_of(name) is None]:
        raise InputError(
            "This task groups diagnoses, but cannot tell which diagnosis is meant by "
            f"{listing(unknown)}. Use task=native, or name the classes CN, MCI and AD."
        )
    return [stage_of(name) for name in classes]


def _merged_names(classes: Sequence[str], merge: str | None) -> list[str]:
    if merge is None:
        return list(classes)
    if merge not in ("binary", "three_class", "by_stage"):
        raise InputError(f"task.merge must be binary, three_class, by_stage or null, not {merge}.")
    stages = _stages(classes)
    if merge == "binary":
        return ["healthy" if stage == HEALTHY else "impaired" for stage in stages]
    if merge == "three_class" and len(set(stages)) < 3:
        raise InputError(
            "task=three_class needs a healthy class, an early one and one with dementia, but the "
            f"data has only {listing(classes)}. Use task=native or task=binary."
        )
    return [
        "_or_".join(name for name, other in zip(classes, stages, strict=True) if other == stage)
        for stage in stages
    ]


def shuffle_labels(dataset: Dataset, split_seed: int) -> Dataset:
    """Deal the diagnoses out again between people. All of a person's images get the same one."""
    labels = subject_labels(dataset.manifest)
    rng = np.random.default_rng(derive_seed("shuffle labels", split_seed))
    dealt = dict(zip(labels.index, rng.permutation(labels.to_numpy()), strict=True))
    manifest = dataset.manifest.assign(label=dataset.manifest["subject"].map(dealt))
    present = tuple(name for name in dataset.classes if name in dealt.values())
    return replace(dataset, classes=present).with_manifest(manifest)
