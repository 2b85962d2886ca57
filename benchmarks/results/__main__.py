"""Run what results/plan.yaml lists, and write the tables. The same command goes on after a stop."""

import argparse
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

from adbench.accel.runtime import keep_freed_memory, quieten_lightning
from adbench.config.composition import compose_settings
from adbench.errors import AdbenchError, DivergedError, InputError, explained, listing
from adbench.runner.run import run
from adbench.runner.segmentation import score_segmenters
from adbench.store.run_folder import RunFolder
from benchmarks.results.ixi import labelled_by_age
from benchmarks.results.pages import write_pages
from benchmarks.results.plan import IXI, RESULTS, Cell, read_plan
from benchmarks.results.store import publish
from benchmarks.results.tables import Results


def main(arguments: list[str], folder: Path = RESULTS) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.results", description=__doc__)
    parser.add_argument(
        "data", nargs="?", help="the Kaggle set; without it, only redraw the tables"
    )
    parser.add_argument("--only", nargs="+", default=[], metavar="ROW[/COLUMN]")
    parser.add_argument("--full", action="store_true", help="run the papers' whole schedules")
    parser.add_argument("--mni152", metavar="FOLDER", help="the template and its tissue maps")
    parser.add_argument("--ixi", metavar="FOLDER", help="the heads, in t1/, and participants.csv")
    given = parser.parse_args(arguments)
    results = Results(read_plan(folder), folder)
    rows = dict.fromkeys([*(cell.row for cell in results.plan.cells), "segmentation"])
    if unknown := set(given.only) - {*rows, *(cell.name for cell in results.plan.cells)}:
        raise InputError(f"The plan has no {listing(unknown)}. Its rows are {listing(rows, 50)}.")

    def wanted(*names: str) -> bool:
        return not given.only or not set(names).isdisjoint(given.only)

    if given.data and wanted("segmentation"):
        _segment(folder, "phantom")
        if given.mni152:
            _segment(folder, "mni152", f"masks.root={given.mni152}")
    try:
        for cell in results.plan.cells:
            data = given.ixi if cell.row == IXI else given.data
            if data and wanted(cell.row, cell.name):
                print(f"\n{cell.name}", flush=True)
                _run(folder, cell, data, given.full)
    finally:
        write_pages(results)


def _run(folder: Path, cell: Cell, data: str, full: bool) -> None:
    source, places = "kaggle", [f"data.root={data}"]
    if cell.row == IXI:
        source, places = "folder", labelled_by_age(Path(data), folder / "runs/ixi_ages.csv")
    command = ["adbench", f"data={source}", "xai=none", *cell.overrides(full)]
    found: list[Path] = []
    settings = compose_settings(*command[1:], *places, f"results_dir={folder / 'runs'}")
    with suppress(DivergedError):  # which is a result too
        run(settings, [*command, *places], on_folder=found.append)
    publish(RunFolder(found[0]), command, folder / "published" / cell.name)


def _segment(folder: Path, masks: str, *more: str) -> None:
    settings = ("experiment=mgto_segmentation", f"masks={masks}", f"results_dir={folder / 'runs'}")
    scored = score_segmenters(compose_settings(*settings, *more))
    target = RunFolder(folder / "published/segmentation" / masks)
    config = scored.config()
    if more:
        config["masks"]["root"] = None
    target.write_config(config)
    shutil.copy(scored.path / "segmentation.csv", target.path)


if __name__ == "__main__":
    keep_freed_memory()
    quieten_lightning()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        main(sys.argv[1:])
    except (AdbenchError, OSError) as error:
        sys.exit(explained(error).show())
