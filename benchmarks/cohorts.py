"""Every step of a study on whole scans, for a small cohort and for one of ADNI's size.

The scans are balls of smooth noise at 3 mm, and are not aligned: alignment.py times that, a scan at a time.
"""

import os
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import nibabel
import numpy as np
import pandas as pd
from commands import usage
from harness import adbench, row, timed
from scipy.ndimage import gaussian_filter

import adbench as api

SIZES = (100, 2000)
_SHAPE = (60, 70, 60)


def write_cohort(folder, count):
    rng, (x, y, z) = (
        np.random.default_rng(count),
        np.ogrid[tuple(np.s_[-1 : 1 : n * 1j] for n in _SHAPE)],
    )
    people = pd.DataFrame(
        {
            "path": [f"scans/{number}.nii.gz" for number in range(count)],
            "subject": [f"person{number}" for number in range(count)],
            "label": rng.choice(["CN", "AD"], count),
            "age": rng.integers(55, 90, count),
            "sex": rng.choice(["F", "M"], count),
            "site": [f"site{each}" for each in rng.integers(max(count // 35, 5), size=count)],
            "MMSE": rng.integers(15, 31, count),
        }
    )
    (folder / "scans").mkdir()
    for path in people["path"]:
        texture = 500 + 2000 * gaussian_filter(rng.standard_normal(_SHAPE, np.float32), 1.5)
        values = texture.clip(50) * (x**2 + y**2 + z**2 < 0.7) + rng.integers(20, size=_SHAPE)
        image = nibabel.Nifti1Image(values.astype(np.int16), np.diag([3, 3, 3, 1]))
        nibabel.save(image, folder / path)
    people.to_csv(folder / "scans.csv", index=False)


def steps(folder):
    """Each step's name, its command, and if there is one, the call that does the same."""
    table, runs, one = folder / "scans.csv", folder / "runs", folder / "scans/0.nii.gz"
    data = ("data=manifest", f"data.root={table}", "preprocess=none", "xai=none")
    short = ("input_size=48", "trainer.max_epochs=1", "protocol.only_fold=0")
    yield "`audit`, with an empty cache", ("audit", table, "preprocess=none", "--out", folder), None
    yield (
        "`audit` again",
        ("audit", table, "preprocess=none", "--out", folder),
        partial(api.audit, table, "preprocess=none"),
    )
    for name, words, settings in (
        (
            "reference",
            "`reference`, a fold, with covariates",
            ("model=reference", "covariates=[MMSE]", short[-1]),
        ),
        ("sites", "`demographics`, by site", ("model=demographics", "protocol=site")),
        ("attention", "`pooling=attention`, a fold and epoch", ("pooling=attention", *short)),
        ("cnn3d", "`cnn3d`, a fold and epoch", ("model=cnn3d", *short)),
    ):
        yield words, (*data, *settings, f"run_dir={runs / name}"), None
    yield (
        "the same under `protocol=final`",
        (*data, "model=cnn3d", *short[:2], "protocol=final", f"run_dir={folder / 'final'}"),
        partial(
            api.train, *data, "model=cnn3d", *short[:2], "protocol=final", f"results_dir={folder}"
        ),
    )
    yield "`explain` that fold", ("explain", runs / "cnn3d"), None
    for words, scans in (("one scan", one), ("every scan", one.parent)):
        yield (
            f"`predict` with it, {words}",
            ("predict", runs / "cnn3d", scans, "--out", folder / "predicted.csv"),
            partial(api.load_run(runs / "cnn3d").predict, scans),
        )
    mine = api.load_run(runs / "reference").predictions.drop(columns=["label", "subject"])
    mine.to_csv(folder / "mine.csv", index=False)
    yield (
        "`score`",
        (
            "score",
            folder / "mine.csv",
            runs / "reference",
            "--name",
            "mine",
            "--out",
            runs / "mine",
        ),
        partial(api.score, mine, runs / "reference", "again", runs / "again"),
    )
    yield "`compare` those runs", ("compare", runs), partial(api.compare, runs)


def study(training):
    for count in SIZES:
        with (
            tempfile.TemporaryDirectory() as scratch,
            patch.dict(os.environ, ADBENCH_CACHE=f"{scratch}/cache"),
        ):
            write_cohort(Path(scratch), count)
            for words, command, function in steps(Path(scratch)):
                result = usage(adbench(*command))
                from_python = f"; {timed(function):.1f} s from Python" if function else ""
                row(f"{words}, {count:,} scans", result + from_python)
