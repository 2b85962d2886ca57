"""Facts about people, such as age and sex, as numbers to match and to regress on."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from adbench.data.io.cells import is_absent, number

USUAL = ("age", "sex")
NO_COVARIATES = ("path", "label", "subject", "group", "scan", "slice", "digest", "size", "format")
AGE_CALIPER = 5  # years
_MISSING_CODES = (-1, -4)  # ADNI's
_FEW_VALUES = 5  # so few numbers are codes, such as a count of alleles


def in_words(names: Iterable[object], joiner: str = "and") -> str:
    """As in "age, sex and MMSE"."""
    *most, last = map(str, names)
    return f"{', '.join(most)} {joiner} {last}" if most else last


def known_covariates(table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """The named columns that have any value: measures as floats, and categories as text."""
    columns = {name: _values(table[name]) for name in dict.fromkeys(names) if name in table}
    return pd.DataFrame(columns, table.index).dropna(axis="columns", how="all")


def _values(column: pd.Series) -> pd.Series:
    if column.name == "age":
        return column.astype(float)
    if pd.api.types.is_numeric_dtype(column):
        if (column[column < 0].isin(_MISSING_CODES)).all():  # a z-score has other negative values
            column = column.mask(column < 0)
    else:
        texts = column.map(lambda cell: np.nan if is_absent(str(cell)) else cell, "ignore")
        try:
            column = texts.map(lambda text: number(str(text)), "ignore").astype(float)
        except ValueError:
            return texts.astype(object)
    return column.astype(float if column.nunique() > _FEW_VALUES else object)


def design_matrix(covariates: pd.DataFrame, fitted_on: np.ndarray | None = None) -> np.ndarray:
    """(rows, terms): each measure and its square, and an indicator for each category.

    Terms are centred and scaled on the rows ``fitted_on``, whose mean stands for an unknown value.
    """
    terms = []
    for _, column in covariates.items():
        own = column if fitted_on is None else column[fitted_on]
        if column.dtype == float:
            scaled = ((column - own.mean()) / (own.std() or 1)).fillna(0)
            terms += [scaled, scaled**2 / 2]
        else:
            shares = own.value_counts(normalize=True)
            terms += [((column == name) - share) * column.notna() for name, share in shares.items()]
    return np.array(terms, float).reshape(-1, len(covariates)).T


@dataclass(frozen=True)
class Likeness:
    """People are alike within five years of age, half an SD of other measures, and one category."""

    places: np.ndarray  # (rows, covariates), scaled so that like rows differ by at most 1

    @classmethod
    def of(cls, covariates: pd.DataFrame) -> Likeness:
        places = [
            column / (AGE_CALIPER if name == "age" else column.std() / 2)
            if column.dtype == float
            else 2.0 * pd.factorize(column)[0]
            for name, column in covariates.items()
        ]
        return cls(np.nan_to_num(np.array(places).T))

    def between(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(rows, others): whether the two are alike."""
        gaps = np.abs(self.places[rows, None] - self.places[others])
        return (gaps <= 1 + 1e-9).all(axis=2)
