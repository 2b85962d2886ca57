"""adbench as a notebook uses it."""

import inspect
import platform
import runpy
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from downloads import head, save_nifti
from torch import nn

import adbench
from adbench.config import own_network
from adbench.config.code_digest import digests
from adbench.errors import InputError

EXAMPLES = Path(__file__).parents[1] / "examples"
CELL = """
import torch
from dataclasses import dataclass
from torch import nn

@dataclass
class Sizes:
    hidden: int = 4

GAIN, SIZES, SIDES = 1, Sizes(), {"left", "right"}

@torch.no_grad()
def scaled(images):
    return images * GAIN * len(SIDES)

class Net(nn.Sequential):
    def __init__(self, num_classes):
        super().__init__(nn.Flatten(), nn.Linear(432, SIZES.hidden), nn.ReLU(), nn.Linear(4, num_classes))

    def forward(self, images):
        return super().forward(scaled(images))
"""


def cell(source=CELL):
    names = {"__name__": "__main__"}
    exec(source, names)
    return names


@pytest.fixture
def quick(tiny, tmp_path):
    small = ("input_size=12", "trainer.max_epochs=1", "protocol.folds=2", "data.slices=1")
    return (*tiny, *small, f"results_dir={tmp_path / 'results'}")


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("class Net", "# a comment\nunused = 1\n\nclass Net", True),
        ("nn.ReLU", "nn.Tanh", False),
        ("images * GAIN", "images + GAIN", False),
        ("= 1, Sizes", "= 2, Sizes", False),
        ("Sizes(),", "Sizes(5),", False),
        ('"left", ', "", False),
    ],
)
def test_a_cells_digest_follows_all_that_its_network_names(old, new, same):
    assert (digests(cell()["Net"]) == digests(cell(CELL.replace(old, new))["Net"])) == same


def test_a_cells_run_predicts_with_the_code_that_trained_it_or_refuses(quick, command):
    names, quick = cell(), (*quick, "protocol.only_fold=0")
    run = adbench.train(*quick, model=names["Net"])
    assert run.metrics["name"] == "Net" and "AUROC" in run._repr_html_() and "AUROC" in repr(run)
    assert adbench.train(*quick, model=cell()["Net"]).path == run.path
    batch = torch.rand(2, 1, 12, 12)
    before = adbench.load_run(run.path, model=names["Net"]).method()(batch)

    names["GAIN"] = 2
    with pytest.raises(InputError, match="not here as it was"):
        run.method()
    with pytest.raises(InputError, match="not the code that trained"):
        adbench.load_run(run.path, model=names["Net"])
    assert (
        own_network.model_settings(names["Net"], "slice", len)["net"] != run.config["model"]["net"]
    )

    own_network._held.clear()  # as in a new process
    code, _, error = command("export", run.path, "--trusted")
    assert (code, "load_run(path, model=" in error) == (2, True)
    again = adbench.load_run(run.path, model=cell()["Net"])
    assert torch.equal(again.method()(batch), before)
    explained = adbench.explain(again, "xai.methods=[occlusion]", "xai.seconds=0")
    assert (explained.path / "explanations.json").exists()


def test_a_cells_run_opens_under_a_later_python_if_it_scores_as_it_did(quick, monkeypatch):
    run = adbench.train(*quick, "protocol.only_fold=0", model=cell()["Net"])
    batch = torch.rand(2, 1, 12, 12)
    before = run.method()(batch)
    own_network._held.clear()
    monkeypatch.setattr(platform, "python_version_tuple", lambda: ("4", "0", "0"))
    other_bytecode = CELL.replace("images * GAIN", "GAIN * images")
    again = adbench.load_run(run.path, model=cell(other_bytecode)["Net"])
    assert torch.equal(again.method()(batch), before)
    with pytest.raises(InputError, match="no longer computes"):
        adbench.load_run(run.path, model=cell(CELL.replace("nn.ReLU", "nn.Tanh"))["Net"])


def test_layers_that_exist_already_carry_nothing_from_fold_to_fold(quick):
    layer = nn.Linear(432, 3)
    start, model = layer.weight.clone(), nn.Sequential(nn.Flatten(), layer)
    both = adbench.train(*quick, model=model).predictions
    alone = adbench.train(
        *quick, "protocol.only_fold=1", model=lambda: nn.Sequential(nn.Flatten(), layer)
    ).predictions
    pd.testing.assert_frame_equal(both[both["fold"] == 1].reset_index(drop=True), alone)
    assert torch.equal(layer.weight, start)
    code, weights = digests(model)
    nn.init.zeros_(layer.bias)
    assert digests(model)[0] == code and digests(model)[1] != weights


def test_a_network_from_a_file_and_a_config_folder(quick, tmp_path, monkeypatch):
    own = shutil.copytree(EXAMPLES / "own_network", tmp_path / "my own (1), it's")
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("tiny_net", "scan_net"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    once = (*quick, "protocol.only_fold=0")
    configured = adbench.train(*once, "model=scan", config_dir=own)
    scan_net = sys.modules["scan_net"].ScanNet
    given = adbench.train(*once, model=partial(scan_net, width=8), input="scan")
    assert given.config["model"]["net"] == configured.config["model"]["net"]
    assert np.allclose(
        given.predictions.filter(like="p_"), configured.predictions.filter(like="p_")
    )
    with pytest.raises(InputError, match="width"):
        adbench.train(*once, model=scan_net)
    with pytest.raises(InputError, match="either"):
        adbench.train(*once, "model=cnn3", model=cell()["Net"])


@pytest.mark.parametrize("first", ["import adbench.compare.tables", "from adbench import compare"])
def test_functions_and_subpackages_share_their_names_in_any_order(first):
    script = f"""{first}
import adbench, sys
from hydra.utils import get_object
assert all(map(callable, (adbench.audit, adbench.compare, adbench.explain)))
assert "torch" not in sys.modules
assert get_object("adbench.compare.tables.Table") is adbench.compare.tables.Table
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    assert "names" in inspect.signature(adbench.compare).parameters


def test_the_example_goes_from_scans_to_a_table_that_scores_by_scan_or_person_join(tmp_path):
    people = pd.DataFrame({"subject": [f"P{n:02}" for n in range(12)], "label": ["CN", "AD"] * 6})
    people.assign(age=range(60, 72), sex=list("FFMM") * 3, MMSE=28).to_csv(
        tmp_path / "p.csv", index=False
    )
    for number, subject in enumerate(people["subject"]):
        save_nifti(tmp_path / f"scans/{subject}_T1.nii.gz", head(number))
    quick = "preprocess=none slicing.count=2 input_size=12 protocol.folds=2 trainer.max_epochs=1"
    example = runpy.run_path(str(EXAMPLES / "scans_to_paper.py"))
    example["main"](tmp_path / "scans", tmp_path / "p.csv", tmp_path, *quick.split())
    assert set(pd.read_csv(tmp_path / "audit/subjects.csv")["MMSE"]) == {28}
    table = (tmp_path / "paper/leaderboard.tex").read_text(encoding="utf-8")
    assert "Our network & 12 &" in table
    assert (tmp_path / "paper/leaderboard_figures/table_1_learning_curve.pdf").exists()

    run = adbench.load_run(next(tmp_path.glob("runs/SmallNet*")))
    by_person = run.predictions.groupby(["subject", "fold"])[["p_CN", "p_AD"]].mean()
    rows = by_person.reset_index().iloc[::-1]
    by_scan = rows.drop(columns="subject").assign(path=rows["subject"] + "_T1.nii.gz")
    for table in (by_person, by_scan):
        scored = adbench.score(table, run, "mine")
        for metric in ("auroc", "balanced_accuracy"):
            assert scored.metrics["subject"][metric] == pytest.approx(
                run.metrics["subject"][metric]
            )
    for wrong, words in (
        (rows[1:], "Of the people, 1 have no prediction"),
        (pd.concat([by_scan, by_scan[:1]]), "Of the scans, 1 are predicted more than once"),
        (rows.assign(fold=1 - rows["fold"]), "12 are given another fold"),
    ):
        with pytest.raises(InputError, match=words):
            adbench.score(wrong, run, "mine")
