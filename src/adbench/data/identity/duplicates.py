"""Pictures that show the same brain, and the subjects that they tie together."""

import numpy as np
import pandas as pd

from adbench.data.cohort import Cohort
from adbench.data.identity.ids import groups_listed, with_linked
from adbench.data.identity.likeness import alike_pairs, is_blank
from adbench.data.identity.neighbours import components
from adbench.data.identity.rescans import same_anatomy
from adbench.data.pictures import THUMBNAIL_SIZE
from adbench.store.cache import Arrays, cached_arrays

# On the Kaggle set, different people reach 0.67, and neighbouring slices score from 0.84 to 0.97.
SAME_BRAIN, SAME_PICTURE = 0.8, 0.975
_METHOD_VERSION = 2


def look_alikes(cohort: Cohort, apart: str | None = None) -> pd.DataFrame:
    """Pairs of manifest rows, ``one`` and ``other``, that may show one brain, most alike first.

    With ``apart``, only pairs that differ in that column. Copies of a file stand for each other, and
    each is paired with the first. The other columns are those of ``alike_pairs``, ``exact``,
    ``same_brain``, and ``anatomy`` for two aligned scans. Those are compared as whole brains, since
    the slices of aligned strangers look alike.
    """
    rows, pixels = cohort.manifest, cohort.pixels(THUMBNAIL_SIZE)
    used, first, picture = np.unique(pixels.position, return_index=True, return_inverse=True)
    sides = pd.factorize(rows[apart])[0] if apart else np.arange(len(picture))
    groups = pd.factorize(sides[first])[0]

    def compare() -> Arrays:
        table = alike_pairs(pixels.distinct, used, groups if apart else None)
        return {name: column.to_numpy() for name, column in table.items()}

    repeats = np.flatnonzero(sides != sides[first][picture])
    repeats = repeats[[not is_blank(pixels.distinct[at]) for at in pixels.position[repeats]]]
    exact = pd.DataFrame({"one": first[picture[repeats]], "other": repeats}).assign(
        likeness=1.0, mirrored=False, degrees=0.0, exact=True, same_brain=True, anatomy=False
    )
    found, aligned = [exact], cohort.pictures.alignment_of(rows).notna().to_numpy()
    if aligned.any():
        scans = same_anatomy(rows, cohort.pictures)
        one, other = scans["one"], scans["other"]
        scans = scans[(sides[one] != sides[other]) & (picture[one] != picture[other])]
        found.append(scans.assign(exact=False, same_brain=True, anatomy=True))
    if not aligned.all():
        key = (_METHOD_VERSION, pixels.key, used.tolist(), groups.tolist())
        near = pd.DataFrame(cached_arrays("likeness", key, compare))
        near = near.assign(one=first[near["one"]], other=first[near["other"]], exact=False)
        near = near.assign(same_brain=near["likeness"] >= SAME_BRAIN, anatomy=False)
        found.append(near[~(aligned[near["one"]] & aligned[near["other"]])])
    return pd.concat(found, ignore_index=True)


def shared_between_subjects(cohort: Cohort) -> tuple[pd.DataFrame, int]:
    """The look-alikes that tie two subjects together, and how many subjects are too alike to judge."""
    subject, names = pd.factorize(cohort.manifest["subject"])
    pairs = look_alikes(cohort, "subject")
    ties = pairs[pairs["same_brain"]]
    ends = subject[ties[["one", "other"]].to_numpy()]
    group = components(ends, len(names))
    # Nobody fills a quarter of a study. Such likeness is a template's, so there a pair must stand out.
    crowded = np.bincount(group)[group] >= max(4, len(names) / 4)
    certain = ties["exact"] | ties["anatomy"]
    kept = ~crowded[ends[:, 0]] | certain | _stands_out(pairs, subject)[ties.index]
    return ties[kept], int(crowded.sum()) if not kept.all() else 0


def _stands_out(pairs: pd.DataFrame, subject: np.ndarray) -> np.ndarray:
    """Whether both pictures of a pair are far more like each other than like any third subject's."""
    ends = pairs[["one", "other"]].to_numpy()
    seen = pd.DataFrame(
        {
            "row": ends.ravel(),
            "by": subject[ends[:, ::-1].ravel()],
            "gap": np.repeat(1 - pairs["likeness"].to_numpy(), 2),
        }
    )
    nearest = seen.sort_values("gap").drop_duplicates(["row", "by"])
    second = nearest.groupby("row").nth(1).set_index("row")["gap"]
    rival = second.reindex(seen["row"], fill_value=1).to_numpy()
    return (rival > 2 * seen["gap"].to_numpy() + 0.02).reshape(-1, 2).all(axis=1)


def with_copies_joined(cohort: Cohort) -> Cohort:
    """Add ``group`` where subjects share a picture or their anatomy, to keep them on one side."""
    ties, crowded = shared_between_subjects(cohort)
    if crowded:
        cohort = cohort.with_note(crowd_note(crowded))
    if ties.empty:
        return cohort
    rows = cohort.manifest
    subject, names = pd.factorize(rows["subject"])
    shared = components(subject[ties[["one", "other"]].to_numpy()], len(names))[subject]
    what = "show the same brain" if ties["anatomy"].any() else "share a picture"
    return cohort.with_manifest(with_linked(rows, shared)).with_note(
        f"These subjects {what}, and are kept on one side of every split: "
        f"{groups_listed(rows['subject'], shared)}."
    )


def crowd_note(crowded: int) -> str:
    return (
        f"{crowded:,} subjects look as alike as scans of one brain do. Among them, only exact copies and "
        "pairs that stand out from the rest count as duplicates. Check that they are different people."
    )
