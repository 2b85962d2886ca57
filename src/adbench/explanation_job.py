"""A finished run's explanations: each case by the model of the fold that tested it."""

from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from tqdm import tqdm

from adbench.config import build
from adbench.data.images import resize
from adbench.data.rows import to_unit
from adbench.data.splits import TEST
from adbench.explain.cases import choose_cases
from adbench.explain.checks import randomised_state
from adbench.explain.explainer import explainer_for
from adbench.explain.probe import Probe
from adbench.loading import load_method, unfitted_method
from adbench.plan import Plan
from adbench.run_folder import RunFolder
from adbench.storage import derive_seed
from adbench.weights import load_tensors, save_tensors


def explain_run(plan: Plan, folder: RunFolder) -> None:
    classes, device = list(plan.dataset.classes), plan.trainer.strategy.root_device

    def probe_of(fold: int) -> Probe:
        typical = load_tensors(folder.training_images(fold))[0]["typical"]
        return Probe(load_method(folder.path, fold, trusted=True), typical, device)

    first = plan.folds[0]
    explainer = explainer_for(
        build(plan.config, "xai"), probe_of(first), folder.fit(first)["cost"]["flops"]
    )
    cases = choose_cases(
        folder.predictions(),
        classes,
        explainer.effort.cases,
        derive_seed("cases", plan.config["seed"]),
    )
    records: dict[int, dict[str, Any]] = {}
    with tqdm(desc="Explaining", total=len(cases), leave=False, disable=None) as bar:
        for fold, own in cases.groupby("fold"):
            probe, rows = probe_of(fold), plan.rows(fold, TEST)
            tensors: dict[str, Tensor] = {}
            needs_twin = own.index[0] < explainer.effort.randomised_cases
            twin = (
                _randomised(probe_of(fold), folder, fold, plan.seed(fold)) if needs_twin else None
            )
            for number, case in own.to_dict("index").items():
                image = to_unit(rows[np.flatnonzero(rows.table["path"] == case["path"])][0][0]).to(
                    device
                )
                target, seed = (
                    classes.index(case["called"]),
                    derive_seed("explain", plan.config["seed"], case["path"]),
                )
                maps = explainer.maps(probe, image, target, seed)
                randomised = twin if number < explainer.effort.randomised_cases else None
                planted = _planted(plan, case["path"], image)
                records[number] = case | explainer.scores(
                    probe, randomised, image, target, seed, maps, planted
                )
                tensors |= {
                    f"{number}/{name}": values.cpu()
                    for name, values in (maps | {"image": image[0]}).items()
                }
                bar.update()
            save_tensors(tensors, folder.saliency(fold))
    effort = asdict(explainer.effort) | {
        "cases": len(cases),
        "randomised_cases": min(len(cases), explainer.effort.randomised_cases),
    }
    content = {
        "effort": effort,
        "skipped": explainer.skipped,
        "cases": [records[n] for n in sorted(records)],
    }
    folder.write_json("explanations.json", content)


def _randomised(probe: Probe, folder: RunFolder, fold: int, seed: int) -> Probe:
    # With the fold's seed these are the weights that training began from, so a map that training
    # never changed cannot pass for one that depends on it.
    torch.manual_seed(seed)
    state = randomised_state(probe.method, unfitted_method(folder, fold, trusted=True), seed)
    probe.method.load_state_dict(state)
    return Probe(probe.method, probe.typical, probe.typical.device)


def _planted(plan: Plan, path: str, image: Tensor) -> np.ndarray | None:
    mask = plan.dataset.planted.get(path)
    return (
        None if mask is None else resize(Image.fromarray(mask).convert("L"), image.shape[-1]) > 127
    )
