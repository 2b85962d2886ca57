"""One run, from settings to report."""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import nibabel
import pandas as pd
import torch

from adbench.assembly import own_code
from adbench.config import Config, build, with_values
from adbench.console import RunProgress, opening_lines
from adbench.data.familiarity import describe_training
from adbench.data.splits import TEST
from adbench.errors import DivergedError, InputError
from adbench.evaluation.cost import measure_model
from adbench.evaluation.summary import summarise
from adbench.methods.base import Method, ProgressHook
from adbench.methods.inference import probabilities
from adbench.methods.reuse import Reuse
from adbench.plan import Plan, make_plan
from adbench.provenance import provenance
from adbench.report.page import write_report
from adbench.run_folder import RunFolder
from adbench.storage import atomic
from adbench.tuning import search_space, tune
from adbench.weights import save_tensors


def run(
    config: Config,
    command: Sequence[str] = (),
    say: Callable[[str], None] = print,
    located: Callable[[Path], object] = id,
) -> RunFolder:
    """Fit and test every requested fold that the run's folder does not hold yet.

    ``located`` hears of the folder as soon as it is known, and so even if the run then fails.
    """
    plan = make_plan(config)
    reads_images = _checked_method(plan).reads_images
    folder = RunFolder.for_settings(config, plan.folder_name())
    with folder.claim(plan.identity()):
        located(folder.path)
        if folder.finished:
            say("This run has already finished.")
            return folder
        _record_plan(plan, folder, list(command))
        say(opening_lines(folder))
        try:
            _run_folds(plan, folder)
            if plan.config["xai"]["methods"] and reads_images:
                from adbench.explanation_job import (
                    explain_run,
                )  # its libraries take seconds to load

                explain_run(plan, folder)
            metrics = summarise(folder)
            write_report(folder, metrics)
        except DivergedError as error:
            folder.set_status("diverged", str(error))
            raise DivergedError(
                f"The run diverged: {error}. It has no metrics. Try a lower optimizer.lr or, with "
                f"gfsgd, a lower optimizer.alpha. Its settings are in {folder.path}."
            ) from error
        except BaseException as error:
            folder.set_status("failed" if isinstance(error, Exception) else "stopped", str(error))
            raise
        folder.set_status("finished")
        folder.write_json("metrics.json", metrics)
    return folder


def _checked_method(plan: Plan) -> Method:
    """Try the method on blank images before anything is written."""
    search_space(plan.config)
    method, size = plan.new_method(), plan.config["input_size"]
    if lacking := [name for name in method.needs if name not in plan.dataset.manifest]:
        raise InputError(
            f"{plan.config['name']} needs each person's {' and '.join(lacking)}, which "
            f"{plan.dataset.title} does not give. Add such columns to a manifest."
        )
    try:
        method.check(torch.zeros(2, 1, size, size), len(plan.dataset.classes))
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"The model cannot take images of {size}×{size} (input_size): {error}"
        ) from error
    return method


def _record_plan(plan: Plan, folder: RunFolder, command: list[str]) -> None:
    folder.write_json(
        "provenance.json",
        provenance(plan.identity(), command, plan.dataset, plan.trainer)
        | {"code": own_code(plan.config)},
    )
    folder.write_config(plan.config)
    folder.write_table("manifest.csv", plan.dataset.manifest)
    if plan.dataset.omissions.entries:
        folder.write_table("left_out.csv", plan.dataset.omissions.table())
    if template := build(plan.config, "slicing").template:
        with atomic(folder.template) as partial:
            nibabel.save(nibabel.load(template), partial)
    folder.write_table(
        "splits.csv", plan.splits.reindex(columns=["fold", "role", "path", "subject", "label"])
    )
    folder.set_status("running")


def _run_folds(plan: Plan, folder: RunFolder) -> None:
    missing = [fold for fold in plan.folds if not folder.fold_finished(fold)]
    with RunProgress(missing) as progress:
        for fold in missing:
            try:
                _run_fold(plan, fold, folder, progress.hook(fold))
            except DivergedError as error:
                raise DivergedError(f"in fold {fold}, {error}") from error
    folder.write_table("predictions.csv", pd.concat(map(folder.predictions, plan.folds)))


def _run_fold(plan: Plan, fold: int, folder: RunFolder, progress: ProgressHook) -> None:
    seed = plan.seed(fold)
    started, search = time.perf_counter(), Reuse()
    training = plan.training(seed, progress)
    if trials := tune(plan, fold, seed, training.part(0, 0.7).progress, search):
        plan = replace(plan, config=with_values(plan.config, trials[0]["settings"]))
        training = plan.training(seed, progress).part(0.7, 1)
    searched = time.perf_counter() - started + search.saved_seconds

    torch.manual_seed(seed)
    method = plan.new_method()
    started = time.perf_counter()
    data = plan.training_side(fold)
    record = method.fit(data, training)
    training_seconds = searched + time.perf_counter() - started + record.reused_seconds

    progress(1, "testing")
    test = plan.rows(fold, TEST)
    chances = probabilities(method.score_rows(test, training.device))
    cost = measure_model(method, next(method.inputs(test, 16)), training.device)
    cost["training_seconds"] = training_seconds

    predictions = test.table.reindex(columns=["fold", "path", "subject", "label"])
    predictions[[f"p_{name}" for name in plan.dataset.classes]] = chances
    folder.write_table(f"folds/{fold}/predictions.csv", predictions)
    save_tensors(method.state_dict(), folder.weights(fold))
    save_tensors(describe_training(data.train), folder.training_images(fold))
    fit: dict[str, Any] = asdict(record) | {
        "tuned": trials[0]["settings"] if trials else {},
        "trials": trials,
    }
    if curves := fit.pop("curves"):
        folder.write_table(f"folds/{fold}/curves.csv", pd.DataFrame(curves))
    # Written last, because it marks the fold as done.
    folder.write_json(f"folds/{fold}/fit.json", fit | {"cost": cost})
