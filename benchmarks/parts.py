"""The optimiser and LIME, each against its peer."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from harness import PEERS, call, in_turns, timed

import adbench
from adbench.explain.effort import Effort
from adbench.explain.maps import lime
from adbench.explain.probe import Probe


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
