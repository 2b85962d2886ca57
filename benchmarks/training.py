"""Training speed through the adbench command, against a textbook PyTorch loop on the same CPU.

adbench's clock covers a fold's whole fit: set-up, the first step, augmentation and validation. The
textbook's covers warm steps on ready tensors with no augmentation, with and without validation.
"""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

# Batch size, adbench's epochs on the synthetic data, and the textbook's steps.
WORK = {"cnn3": (64, 20, 20), "frcnn": (32, 2, 4)}


def output_of(*arguments: str) -> str:
    return subprocess.run(
        [sys.executable, *arguments],
        check=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ).stdout


def adbench_speed(model: str, overrides: list[str]) -> float:
    batch_size, epochs, _ = WORK[model]
    with tempfile.TemporaryDirectory() as scratch:
        settings = f"model={model} batch_size={batch_size} trainer.max_epochs={epochs}"
        settings += " trainer.accelerator=cpu protocol.only_fold=0 xai=none"
        output_of("-m", "adbench", *settings.split(), f"run_dir={scratch}", *overrides)
        with Path(scratch, "splits.csv").open(encoding="utf-8") as splits:
            images = sum(row["role"] == "train" for row in csv.DictReader(splits))
        epochs = len(Path(scratch, "folds/0/curves.csv").read_text().splitlines()) - 1
        cost = json.loads(Path(scratch, "metrics.json").read_text())["cost"]
    return images * epochs / cost["training_seconds"]


def textbook_speeds(model: str) -> list[float]:
    batch_size, _, steps = WORK[model]
    script = str(Path(__file__).with_name("textbook.py"))
    return [float(speed) for speed in output_of(script, model, str(batch_size), str(steps)).split()]


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="for adbench, such as data=kaggle")
    parser.add_argument("--model", action="append", choices=WORK)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Model | adbench, images/s | Textbook, images/s | Ratio | Ratio to its bare steps |")
    print("|---|---|---|---|---|")
    for model in options.model or WORK:
        turns = []
        for _ in range(options.repeats):
            ours = adbench_speed(model, options.overrides)
            bare, validated = textbook_speeds(model)
            turns.append((ours, validated, ours / validated, ours / bare))
        cells = [spread(list(column)) for column in zip(*turns, strict=True)]
        print(f"| `{model}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
