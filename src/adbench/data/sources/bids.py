"""A BIDS data set, or Clinica's CAPS output with the BIDS tables."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from adbench.data.cells import ABOUT_A_SCAN, about_scans, id_key, label_name, parsed, visit_order
from adbench.data.dataset import Dataset
from adbench.data.omissions import MISSING, UNUSED
from adbench.data.sources.collect import Download, Skip
from adbench.data.sources.history import DAYS_IN_A_MONTH, with_history
from adbench.data.sources.label_tables import given_tables
from adbench.data.tables import Columns, read_table, simplified
from adbench.data.volumes.slicing import Slicing
from adbench.errors import InputError, listing

T1W = re.compile(
    r"(?:^|/)(?P<subject>sub-[^/_]+)(?:_ses-(?P<session>[^/_]+))?(?:_[^/]*)?_T1w\.nii(?:\.gz)?$"
)
_DERIVED = re.compile(r"(?:^|/)(?:derivatives|sourcedata)/")
_TABLE = re.compile(
    r"(?:^|/)(?:participants|(?P<subject>sub-[^/_]+)_sessions)\.tsv$", re.IGNORECASE
)
_FACTS = ["label", *ABOUT_A_SCAN]


def read_bids(
    root: Path | None,
    table: Path | None = None,
    label_column: str | None = None,
    horizon_months: int = 36,
    slicing: Slicing | None = None,
    skip: Skip = (),
) -> Dataset:
    download = Download.at(root, "the BIDS or CAPS folder or zip")
    scans = _one_for_each_session(download)
    rows = _table_rows(download, table, label_column)
    visits = _agreed(rows.dropna(subset="scan"), ["key", "scan"])
    people = _agreed(rows[rows["scan"].isna()], ["key"])

    of_visit = visits.reindex(pd.MultiIndex.from_frame(scans[["key", "scan"]])).set_axis(
        scans.index
    )
    of_person = people.reindex(scans["key"]).set_axis(scans.index)
    # Once a person's visits have diagnoses of their own, what stands beside their name describes entry.
    earliest = pd.concat([rows, scans]).dropna(subset="scan").groupby("key")["scan"].min()
    is_first = scans["scan"] == scans["key"].map(earliest)
    lasting = ~scans["key"].isin(rows["key"][rows["scan"].notna() & rows["label"].notna()])
    of_person["label"] = (
        of_person["label"].where(lasting | is_first).fillna(of_person["entry"].where(is_first))
    )
    entries = scans.join(of_visit[_FACTS].astype(object).fillna(of_person[_FACTS]).infer_objects())
    entries["why"] = "no table gives a diagnosis for this session"

    labelled = rows.dropna(subset=["label", "entry"], how="all").drop_duplicates("key")
    download.omissions.add(
        MISSING, labelled["subject"][~labelled["key"].isin(scans["key"])], "they have no T1w scan"
    )
    history = visits.reset_index().dropna(subset="label")
    history = history.assign(
        subject=history["key"], day=_days(history["scan"]), diagnosis=history["label"]
    )
    timed = scans.assign(subject=scans["key"], day=_days(scans["scan"]))
    entries["progression"] = with_history(timed, history, 0, horizon_months)["progression"]
    return download.dataset(download.tree.root.resolve().name, entries, slicing, skip)


def _days(scans: pd.Series) -> pd.Series:
    """Only sessions named by their month, as Clinica's are, tell the time."""
    return scans.astype(str).str.extract(r"^m(\d+)$")[0].astype(float) * DAYS_IN_A_MONTH


def _person_key(name: str) -> str:
    return id_key(name).removeprefix("sub-")


def _one_for_each_session(download: Download) -> pd.DataFrame:
    paths = pd.Series([path for path in download.tree.paths if T1W.search(path)], dtype=str)
    scans = paths.str.extract(T1W).assign(path=paths)
    scans = download.leave_out(
        scans, paths.str.contains(_DERIVED), UNUSED, "derivatives and source data"
    )
    if scans.empty:
        raise InputError(f"There is no file like sub-01_T1w.nii.gz in {download.tree.root}.")
    if (processed := scans["path"].str.contains("/t1_linear/")).any():
        scans = download.leave_out(
            scans, ~processed, UNUSED, "scans beside Clinica's t1_linear output"
        )
    scans = scans.assign(
        key=scans["subject"].map(_person_key), scan=scans["session"].fillna("0").map(visit_order)
    )
    ranked = scans.assign(
        whole=~scans["path"].str.contains("desc-Crop"), name=scans["path"].map(visit_order)
    )
    ranked = ranked.sort_values(["whole", "name"])
    reason = "other scans of a session, of which the cropped one or else the first by name is kept"
    return download.leave_out(ranked, ranked.duplicated(["key", "scan"]), UNUSED, reason)


def _table_rows(download: Download, given: Path | None, label_column: str | None) -> pd.DataFrame:
    spellings = {
        "subject": "participantid subjectid subject participant",
        "session": "sessionid session",
        "label": simplified(str(label_column))
        if label_column
        else "diagnosis dx group label researchgroup",
        "entry": "" if label_column else "diagnosisbl diagnosissc dxbl",
        **ABOUT_A_SCAN,
    }
    spellings["age"] += " agebl"
    places = given_tables(given)
    places = [each for each in places if _TABLE.search(each[1])] or places
    own = [
        (download.tree, path)
        for path in download.tree.paths
        if _TABLE.search(path) and not _DERIVED.search(path)
    ]
    frames = []
    for rank, (tree, path) in [*((0, each) for each in places), *((1, each) for each in own)]:
        owner = (found := _TABLE.search(path)) and found["subject"]
        table = read_table(tree, path, Columns(spellings, ["session" if owner else "subject"]))
        frames.append(
            about_scans(table).assign(
                subject=owner or table["subject"],
                scan=parsed(table, "session", visit_order, "a session").astype(object),
                rank=rank,
                **{
                    name: parsed(table, name, label_name, "a label").astype(object)
                    for name in ("label", "entry")
                },
            )
        )
    rows = pd.concat(frames or [pd.DataFrame()], ignore_index=True).reindex(
        columns=["subject", "scan", "rank", "entry", *_FACTS]
    )
    if rows[["label", "entry"]].isna().all(axis=None):
        raise InputError(
            "No participants.tsv or sessions table here has a column "
            f"{label_column or 'diagnosis or group'} with "
            "values. Name the column as data.label_column, or a TSV or the BIDS folder as data.table."
        )
    # A table that the user names replaces the data set's own labels.
    labelled = rows[["label", "entry"]].notna().any(axis=1)
    rows.loc[rows["rank"] > rows["rank"][labelled].min(), ["label", "entry"]] = np.nan
    return rows.assign(key=rows["subject"].map(_person_key))


def _agreed(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    grouped = rows.groupby(keys)
    if (clashes := grouped["label"].nunique() > 1).any():
        raise InputError(
            f"The tables give more than one diagnosis to {listing(grouped['subject'].first()[clashes])}."
        )
    return grouped[["entry", *_FACTS]].first()
