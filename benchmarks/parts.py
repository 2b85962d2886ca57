"""The optimiser, LIME and the selectors' fitness, each against its peer."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from harness import PEERS, call, in_turns, timed
from sklearn.neighbors import KNeighborsClassifier

import adbench
from adbench.explain.effort import Effort
from adbench.explain.maps import lime
from adbench.explain.probe import Probe
from adbench.stages.selection import NeighbourFitness


def rate(work, count=1):
    work()
    return lambda: count / timed(lambda: [work() for _ in range(count)])


def optimiser(options):
    weights = list(adbench.FrCNN(4).parameters())
    for weight in weights:
        weight.grad = torch.randn_like(weight).relu() / 1000
    adam = rate(torch.optim.Adam(weights, fused=True).step, 20)
    for alpha in (1.5, 1.2):
        ours = adbench.GFSGD(weights, alpha=alpha, restart=True)
        ours.step()
        in_turns(
            f"a GFSGD step on `frcnn`, alpha {alpha}",
            "fused Adam",
            "steps/s",
            rate(ours.step, 20),
            adam,
            options.repeats,
        )


def lime_maps(options):
    pixels = adbench.load_data("data=kaggle", f"data.root={options.data}")[1][0]
    probe, image = (
        Probe(adbench.Classifier(adbench.CNN3(4)), torch.zeros(1, 128, 128)),
        torch.from_numpy(pixels)[None] / 255,
    )
    ours = rate(lambda: lime(probe, image, 0, Effort(1, 1000, 50, 0, 0, 0, 0), 0), 2)
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "image.npy"), pixels)
        in_turns(
            "LIME on `cnn3`, 1,000 samples",
            "lime's defaults",
            "maps/s",
            ours,
            lambda: float(call(options.peers, PEERS / "lime_defaults.py", path).output),
            options.repeats,
        )


def fitness(options):
    """MGTO's population of 200 on a Kaggle fold's scans, with random features."""
    known, held = torch.randn(101, 12288), torch.randn(27, 12288)
    labels, held_labels, masks = (
        torch.arange(101) % 4,
        torch.arange(27) % 4,
        torch.rand(200, 12288) < 0.5,
    )
    ours = NeighbourFitness(known, labels, held, held_labels)

    def theirs():
        for mask in masks.numpy():
            KNeighborsClassifier(5).fit(known.numpy()[:, mask], labels).score(
                held.numpy()[:, mask], held_labels
            )

    in_turns(
        "a selector's fitness, 200 masks",
        "scikit-learn's k-NN",
        "populations/s",
        rate(lambda: ours(masks), 5),
        rate(theirs),
        options.repeats,
    )
