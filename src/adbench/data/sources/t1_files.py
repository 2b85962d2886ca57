"""Which files in a user's own folders are T1 scans, judged by their names."""

import re
from collections.abc import Iterable

import pandas as pd

from adbench.data.identity.converters import VISIT_IN_PATH, visit_in_path
from adbench.data.io.images import is_image
from adbench.data.omissions import MISSING, UNUSED, Omissions
from adbench.errors import InputError, listing

_NOT_T1 = re.compile(
    r"(?<![a-z])([a-z]*masks?|[a-z]{0,5}seg(s|m|mentations?|mented)?|a?parc(ellation)?|labels?"
    r"|labelmap|atlas|lesions?|(gr[ae]y|white).?matter|mixeltype|prob(map)?|ribbon|bias.?field"
    r"|bias(?!.?cor)|warp(field)?|jacobian|thickness|ground.?truth|annot(ations?)?|overlays?"
    r"|heatmaps?|thumb(nail)?s?|previews?|derivatives|flair|bold|f.?mri|locali[sz]er|scout"
    r"|field.?map)(?![a-z])"
)
# These must stand alone, because a random name such as 3fa9 holds them by chance.
_NOT_T1_IN_SHORT = re.compile(
    r"(?<![a-z\d])(m?w[cp][1-3](?!\d)|(rois?|wmh|gm|wm|csf|pve\d?|tpm|gt|qc|t2(w|star)?|pdw|dwi|dti"
    r"|adc|fa|swi|asl|pet|fdg|pib|ct|mra|tof|t1w?(c|.?ce|.?gd)|gad)(?![a-z\d]))"
)
DERIVED_FOLDER = re.compile(r"(brain.?)?masks?|labels|seg(s|mentations?)?|derivatives", re.I)
_T1 = re.compile(r"(?<![a-z])t1(?!\d)|mp.?rage|spgr|bravo")
_COUNTERS = {"run", "rep", "scan", "acq", "series", "mpr", "sub", "ses"}
_ENDING = re.compile(r"(\.(nii|gz|hdr|img|mg[hz]))+$")


def kinds_named(name: str) -> set[str]:
    """The words in a name that mark a mask, another derivative or another sequence."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    found = (*_NOT_T1.finditer(spaced), *_NOT_T1_IN_SHORT.finditer(name.lower()))
    return {each[0] for each in found}


def without_other_kinds(
    entries: pd.DataFrame, omissions: Omissions, notes: list[str], remedy: str
) -> pd.DataFrame:
    """Leave out the files whose ``name`` marks them as no T1, unless all are of that one kind."""
    rows = entries.reindex(columns=["name", "subject", "scan"]).astype(object).fillna("")
    kinds = [
        # GM may be someone's initials, and t2 a second time point.
        kinds_named(name) - kinds_named(scan) - {k for k in kinds_named(subject) if _is_initials(k)}
        for name, subject, scan in rows.itertuples(index=False)
    ]
    if common := set.intersection(*kinds) if kinds else set():
        notes.append(f"Every file is named as {listing(sorted(common))}, and is used as a T1 is.")
    words = pd.Series([" ".join(sorted(each - common)) for each in kinds], entries.index, object)
    if len(words) and (words != "").all():
        raise InputError(
            f"No file is named as a T1 scan: they are {listing(sorted(set(words)))}. {remedy}"
        )
    return omissions.leave_out(
        entries, words != "", UNUSED, "files named as " + words + ", which is no T1 scan"
    )


def _is_initials(word: str) -> bool:
    return len(word) == 2 and word.isalpha()


def report_people_without_scans(
    before: pd.DataFrame, after: pd.DataFrame, columns: Iterable[str], omissions: Omissions
) -> None:
    """A class or a subject that had only masks or other sequences must not vanish unnoticed."""
    for column in columns:
        lost = set(before[column].dropna()) - set(after[column])
        omissions.add(MISSING, sorted(lost), "none of its files is named as a T1 scan")


def one_kind_for_each_visit(
    entries: pd.DataFrame, people: pd.Series, omissions: Omissions
) -> pd.DataFrame:
    """Where a visit has differently named volumes, keep those named as T1, or ask which to use."""
    is_volume = ~entries["path"].map(is_image).astype(bool)
    rows = entries.assign(person=people, is_volume=is_volume).dropna(subset=["person", "label"])
    rows = rows[rows.groupby("person")["is_volume"].transform("any")]
    if rows.empty:
        return entries
    is_stated = "scan" in rows
    if not is_stated:
        rows["scan"] = list(map(visit_in_path, rows["name"], rows["subject"], strict=True))
    unwanted: list[int] = []
    for _, files in rows.groupby(["person", "label", "scan"], dropna=False):
        if len(files) == 1:
            continue
        is_t1 = files["is_volume"] & files["name"].str.lower().str.contains(_T1)
        if is_t1.any():
            unwanted += files.index[~is_t1].tolist()
            files = files[is_t1]
        files = files.drop_duplicates("tail")
        kinds = files["name"].map(_words)
        is_one_kind = kinds.nunique() == 1 and files["is_volume"].all()
        if len(files) > 1 and files["is_volume"].any() and (is_stated or not is_one_kind):
            raise InputError(
                f"These files could each be the scan of one visit: {listing(files['path'], 4)}. "
                "Choose with data.file_pattern=REGEX, which keeps the paths that it matches; or, if "
                "they are different visits, tell them apart by a (?P<scan>...) group in "
                "data.subject_pattern."
            )
    reason = "files beside the same visit's volume that is named as T1"
    return omissions.leave_out(entries, entries.index.to_series().isin(unwanted), UNUSED, reason)


def _words(name: str) -> str:
    """What a name says besides its numbers and its visit, so that two repeats say the same."""
    plain = VISIT_IN_PATH.sub("", _ENDING.sub("", name.lower()))
    return " ".join(sorted(set(re.findall(r"[^\W\d_]{2,}", plain)) - _COUNTERS))
