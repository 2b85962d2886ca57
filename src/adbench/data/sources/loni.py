"""What ADNI's and AIBL's downloads from LONI have in common: the scan folders and the collection CSV."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from adbench.data.cells import ABOUT_A_SCAN, about_scans, dates, number, parsed
from adbench.data.classes import diagnosis_named
from adbench.data.omissions import MISSING, UNIDENTIFIED, UNUSED
from adbench.data.sources.collect import Download
from adbench.data.tables import Columns
from adbench.data.volumes.scans import find_volumes
from adbench.errors import InputError

COLUMNS = Columns(
    {
        "subject": "rid ptid subject subjectid",
        "image": "imagedataid imageid",
        "group": "group researchgroup",
        "description": "description",
        "modality": "modality",
        "date": "acqdate examdate studydate visdate",
        "visit": "viscode viscode2",
        "born": "ptdob ptdobyy",
        **{name: name for name in ("dxcurren", "dxchange", "diagnosis", "dx")},
        **ABOUT_A_SCAN,
    },
    needed=["subject", "image dxcurren dxchange diagnosis dx visit born"],
)
SERIES = re.compile(
    r"(?:^|/)(?:(?P<folder>[^/]+)/)?(?P<description>[^/]+)/(?P<date>\d{4}-\d\d-\d\d)_[\d_.]+/(?P<id>[IS]\d+)/"
)
_T1 = re.compile(r"mp.?rage|mpr|spgr|t1(?!\d)|ir.?tfe", re.IGNORECASE)
_NOT_T1 = re.compile(
    r"locali[sz]|scout|survey|calibration|mask|hippocamp|flair|dti|(?<![a-z])(pet|fdg)(?![a-z])",
    re.IGNORECASE,
)
_ONE_VISIT = 45  # days; 1.5 T and 3 T scans come weeks apart, and the closest visits 3 months
#: In order of weight, what makes one of a visit's scans less wanted than another.
_DRAWBACKS = (
    r"^(?!.*scaled)",
    r"^(?!.*n3)",
    r"^(?!.*b1)",
    r"^(?!.*gradwarp)",
    r"scaled.?2",
    r"repeat|rpt|mpr-r",
    r"accel|grappa|sense|p2",
    r"nd$",
)
_STAGES = {1: "CN", 2: "MCI", 3: "AD"}
_CHANGES = {1: "CN", 7: "CN", 9: "CN", 2: "MCI", 4: "MCI", 8: "MCI", 3: "AD", 5: "AD", 6: "AD"}


def roster_number(text: str) -> int:
    """The RID, whether it stands alone or ends an ID such as 999_S_9001."""
    value = number(re.sub(r"^\d{3}_S_|[,.\s](?=\d{3}$)", "", text, flags=re.IGNORECASE))
    if not value.is_integer():
        raise ValueError(text)
    return int(value)


def as_days(when: pd.Series) -> pd.Series:
    return (pd.to_datetime(when) - pd.Timestamp(0)).dt.days.astype(float)


def people_in(table: pd.DataFrame) -> pd.Series:
    return parsed(table, "subject", roster_number, "a subject's ID")


def demographics_in(table: pd.DataFrame) -> pd.DataFrame:
    return about_scans(table)[["age", "sex"]].replace({"sex": {"1": "M", "2": "F"}})


def diagnoses_in(table: pd.DataFrame) -> pd.Series:
    """Older tables have a column for each phase of the study, with only one of them filled in."""
    found = pd.Series(None, table.index, object)
    for column in ("dx", "diagnosis", "dxcurren", "dxchange"):
        codes = _CHANGES if column == "dxchange" else _STAGES
        found = found.fillna(parsed(table, column, partial(_diagnosis, codes=codes), "a diagnosis"))
    return found


def _diagnosis(text: str, codes: dict[int, str]) -> str | None:
    if text[0].isdigit():
        return codes.get(int(number(text)))
    name = diagnosis_named(re.split(r" to |:", text)[-1])  # as in "Conversion: MCI to Dementia"
    if name is None:
        raise ValueError(text)
    return {"SMC": "CN", "EMCI": "MCI", "LMCI": "MCI"}.get(name, name)


def find_scans(download: Download, subject_in: Callable[[str], str | None]) -> pd.DataFrame:
    """Every volume's ``path``, ``name`` (the subject as written), ``description``, ``day`` and ``image``."""
    rows = []
    for path, files in find_volumes(download.tree, download.tree.paths).items():
        whole = f"{download.tree.root.resolve().name}/{files[0]}"
        series, file = SERIES.search(whole), PurePosixPath(files[0]).name
        image = re.search(r"(?:^|_)I(\d+)(?=\.)", file) or re.search(r"/I(\d+)/[^/]+$", whole)
        rows.append(
            (
                path,
                subject_in(whole),
                series["description"] if series else file,
                series and series["date"],
                float(image[1]) if image else np.nan,
            )
        )
    scans = pd.DataFrame(rows, columns=["path", "name", "description", "date", "image"])
    if scans.empty:
        raise InputError(f"There are no NIfTI or DICOM scans in {download.tree.root}.")
    scans = download.leave_out(
        scans, scans["name"].isna(), UNIDENTIFIED, "its path names no subject"
    )
    days = as_days(pd.to_datetime(scans["date"], errors="coerce"))
    return scans.assign(subject=scans["name"].map(roster_number), day=days)


def with_collection(
    download: Download, scans: pd.DataFrame, tables: list[pd.DataFrame], date_order: str | None
) -> pd.DataFrame:
    """Keep the T1 scans, with the ``group``, ``age`` and ``sex`` that a collection CSV gives them."""
    undated = bool(scans["day"].isna().any())
    listed = [
        about_scans(table).assign(
            image=parsed(
                table, "image", lambda text: number(text.lstrip("Ii")), "an image ID"
            ).astype(float),
            subject=people_in(table),
            group=parsed(table, "group", diagnosis_named, "a group"),
            # The folders' dates are not ambiguous, so the table's are read only in their absence.
            day=as_days(dates(table, "date", date_order)) if undated else np.nan,
        )
        for table in tables
        if "image" in table
    ]
    columns = ["image", "subject", "group", "age", "sex", "day", "description", "modality"]
    collection = pd.concat(listed or [pd.DataFrame()]).reindex(columns=columns).drop_duplicates()
    if (
        twice := collection.dropna(subset="image")
        .drop_duplicates(["image", "subject", "group"])
        .duplicated("image")
    ).any():
        raise InputError(
            f"The collection CSV gives {twice.sum():,} images two different subjects or groups."
        )
    by_image = collection.dropna(subset="image").drop_duplicates("image").set_index("image")
    stated = by_image.reindex(scans["image"]).set_axis(scans.index)
    by_person = (
        collection.groupby("subject")[["group", "sex"]]
        .first()
        .reindex(scans["subject"])
        .set_axis(scans.index)
    )
    for name in by_person:
        stated[name] = stated[name].astype(object).mask(scans["image"].isna(), by_person[name])

    absent = by_image[
        ~by_image.index.isin(scans["image"])
        & ~by_image["subject"].isin(scans["subject"][scans["image"].isna()])
    ]
    absent = absent[
        absent["description"].map(lambda text: pd.isna(text) or _is_t1(text)).astype(bool)
    ]
    download.omissions.add(
        MISSING, (f"I{image:.0f}" for image in absent.index), "the collection CSV lists it"
    )

    description = (
        stated["description"]
        .astype(object)
        .where(scans["date"].isna())
        .fillna(scans["description"])
    )
    scans = scans.assign(
        **stated[["group", "age", "sex"]],
        day=scans["day"].fillna(stated["day"]),
        description=description,
    )
    other = stated["subject"].notna() & (stated["subject"] != scans["subject"])
    scans = download.leave_out(
        scans, other, UNIDENTIFIED, "its folder and the collection CSV name different subjects"
    )
    return download.leave_out(
        scans,
        ~scans["description"].map(_is_t1).astype(bool),
        UNUSED,
        "scans whose description is not a T1's",
    )


def _is_t1(description: str) -> bool:
    return bool(_T1.search(description)) and not _NOT_T1.search(description)


def one_for_each_visit(download: Download, scans: pd.DataFrame) -> pd.DataFrame:
    """Keep the most processed first acquisition, and name its visit by its date in ``scan``."""
    scans = scans.sort_values(["subject", "day", "image", "path"])
    starts, last = [], (None, np.nan)
    for subject, day in zip(scans["subject"], scans["day"], strict=True):
        if subject != last[0] or day - last[1] > _ONE_VISIT:
            last = subject, day
        starts.append(last[1])
    flaws = {
        form: scans["description"].map(lambda text, form=form: bool(re.search(form, text.lower())))
        for form in _DRAWBACKS
    }
    ranked = scans.assign(start=starts, **flaws).sort_values(list(flaws), kind="stable")
    reason = "other scans of a visit, of which the most processed first acquisition is kept"
    kept = download.leave_out(ranked, ranked.duplicated(["subject", "start"]), UNUSED, reason)
    dated = pd.to_datetime(kept["day"], unit="D").dt.strftime("%Y-%m-%d")
    return kept.drop(columns=list(flaws)).assign(scan=dated.fillna("unknown"))


def with_enrolment_groups(
    download: Download, scans: pd.DataFrame, tables_wanted: str
) -> pd.DataFrame:
    download.notes.append(
        "Labels are the collection CSV's groups at enrolment. For the diagnosis at the time of each scan, "
        f"add {tables_wanted} to the download, or name it as data.table."
    )
    return scans.assign(
        label=scans["group"],
        why=f"no collection CSV gives its group, and there is no {tables_wanted}",
    )


def note_unused_visits(download: Download, visits: pd.DataFrame, scans: pd.DataFrame) -> None:
    """A diagnosis table covers the whole study, so this is no fault of the download."""
    if unplaced := int(
        (visits["diagnosis"].notna() & visits[["subject", "day"]].isna().any(axis=1)).sum()
    ):
        download.notes.append(
            f"{unplaced:,} diagnoses in the tables lack a subject or a date, and were not used."
        )
    others = visits["subject"].dropna().drop_duplicates()
    download.omissions.add(
        UNUSED,
        (f"RID {rid:.0f}" for rid in others[~others.isin(scans["subject"])]),
        "people of the study's tables with no scan here",
    )
