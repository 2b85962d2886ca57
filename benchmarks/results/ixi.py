"""IXI's heads as a task: 50 and over against younger. That is age, not disease."""

from pathlib import Path

import pandas as pd


def labelled_by_age(ixi: Path, table: Path) -> list[str]:
    """The settings that locate the data. ``ixi`` holds t1/, and participants.csv with MRID and Age."""
    people = pd.read_csv(ixi / "participants.csv").dropna(subset="Age")
    labels = (people["Age"] >= 50).map({False: "younger", True: "older"})
    table.parent.mkdir(parents=True, exist_ok=True)
    people[["MRID"]].assign(label=labels).to_csv(table, index=False)
    return [f"data.root={ixi / 't1'}", f"data.table={table}"]
