"""The runs behind the published tables, as results/plan.yaml lists them."""

from dataclasses import dataclass
from pathlib import Path

import yaml

RESULTS = Path(__file__).parents[2] / "results"
IXI = "ixi_age"  # the one row that is not on the Kaggle set


@dataclass(frozen=True)
class Cell:
    row: str
    column: str
    settings: tuple[str, ...]
    shortening: tuple[str, ...]

    @property
    def name(self) -> str:
        return f"{self.row}/{self.column}"

    def overrides(self, full: bool = False) -> list[str]:
        return [*self.settings, *(() if full else self.shortening)]


@dataclass(frozen=True)
class Plan:
    titles: dict[str, str]  # of the main table's rows
    rivals: dict[str, str]  # the titles of the rows that are set against the reference method
    cells: list[Cell]  # in the order in which they run

    def cell(self, name: str) -> Cell:
        return next(cell for cell in self.cells if cell.name == name)

    def row(self, row: str) -> list[Cell]:
        return [cell for cell in self.cells if cell.row == row]


def read_plan(results: Path = RESULTS) -> Plan:
    plan = yaml.safe_load((results / "plan.yaml").read_text(encoding="utf-8"))
    cells = []
    for name, row in plan["rows"].items():
        usual = plan["columns"] if "title" in row else {}
        for column, own in (usual | row.get("columns", {})).items():
            short = row.get("shortened", {})
            shortening = f"{short.get('all', '')} {short.get(column, '')}"
            settings = f"{row['settings']} {own}"
            cells.append(Cell(name, column, tuple(settings.split()), tuple(shortening.split())))
    titles = {name: row["title"] for name, row in plan["rows"].items() if "title" in row}
    rivals = {name: row["rival"] for name, row in plan["rows"].items() if "rival" in row}
    return Plan(titles, rivals, cells)
