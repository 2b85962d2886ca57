"""Training speed through the adbench command, against a textbook PyTorch loop on the same CPU.

adbench's clock covers a fold's whole fit: set-up, the first step, augmentation and validation. The
textbook's covers warm training steps on ready tensors, and nothing else.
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
        settings = f"model={model} batch_size={batch_size} trainer.max_epochs={epochs} trainer.accelerator=cpu protocol.only_fold=0 xai=none"
        output_of("-m", "adbench", *settings.split(), f"run_dir={scratch}", *overrides)
        with Path(scratch, "splits.csv").open(encoding="utf-8") as splits:
            images = sum(row["role"] == "train" for row in csv.DictReader(splits))
        epochs = len(Path(scratch, "folds/0/curves.csv").read_text().splitlines()) - 1
        cost = json.loads(Path(scratch, "metrics.json").read_text())["cost"]
    return images * epochs / cost["training_seconds"]


def textbook_speed(model: str) -> float:
    batch_size, _, steps = WORK[model]
    return float(
        output_of(str(Path(__file__).with_name("textbook.py")), model, str(batch_size), str(steps))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*", help="for adbench, such as data=kaggle")
    parser.add_argument("--model", action="append", choices=WORK)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Model | adbench, images/s | Textbook, images/s | Ratio (range) |\n|---|---|---|---|")
    for model in options.model or WORK:
        turns = [
            (adbench_speed(model, options.overrides), textbook_speed(model))
            for _ in range(options.repeats)
        ]
        ratios = [ours / theirs for ours, theirs in turns]
        ours, theirs = map(statistics.median, zip(*turns, strict=True))
        spread = f"{statistics.median(ratios):.1f}× ({min(ratios):.1f} to {max(ratios):.1f})"
        print(f"| `{model}` | {ours:.1f} | {theirs:.1f} | {spread} |", flush=True)


if __name__ == "__main__":
    main()
