"""The diagnoses that data sets use, however they spell them, in order of severity."""

import re
from collections.abc import Iterable, Sequence

from adbench.errors import InputError, listing

HEALTHY, EARLY, DEMENTIA = "healthy", "early", "dementia"

# Each diagnosis has its broad stage and its spellings, lower case and without separators.
_DIAGNOSES = {
    "non": (HEALTHY, r"non?(demented|dementia|impairment)|non"),
    "CN": (HEALTHY, r"cn|nc|nl|hc|(cognitively|healthy)?(normal|controls?)|healthy"),
    "SMC": (HEALTHY, r"smc"),
    "very_mild": (EARLY, r"verymild(demented|dementia|impairment)?"),
    "EMCI": (EARLY, r"emci"),
    "sMCI": (EARLY, r"smci"),
    "MCI": (EARLY, r"m?ci"),
    "LMCI": (EARLY, r"lmci"),
    "pMCI": (EARLY, r"pmci"),
    "mild": (DEMENTIA, r"mild(demented|dementia|impairment)?"),
    "moderate": (DEMENTIA, r"moderate(demented|dementia|impairment)?"),
    "AD": (DEMENTIA, r"ad|dementia|demented|alzheimers?(disease)?"),
}
CDR_CLASSES = ("non", "very_mild", "mild", "moderate")


def diagnosis_named(name: str) -> str | None:
    letters = re.sub(r"[\W_]+", "", name.lower())
    return next((key for key, (_, form) in _DIAGNOSES.items() if re.fullmatch(form, letters)), None)


def stage_of(name: str) -> str | None:
    diagnosis = diagnosis_named(name)
    return None if diagnosis is None else _DIAGNOSES[diagnosis][0]


def by_severity(names: Iterable[str]) -> tuple[str, ...]:
    """Known diagnoses first, mildest to worst, then any others alphabetically."""
    order = [*_DIAGNOSES, None]
    return tuple(sorted(set(names), key=lambda name: (order.index(diagnosis_named(name)), name)))


def class_named(wanted: object, present: Sequence[str]) -> list[str]:
    """The classes that a user means by a name, in any spelling."""
    name = str(wanted)
    matches = [each for each in present if each == name] or [
        each
        for each in present
        if (diagnosis_named(each) or each.lower()) == (diagnosis_named(name) or name.lower())
    ]
    if not matches:
        raise InputError(f"The data has no class {name}. Its classes are {listing(present)}.")
    return matches
