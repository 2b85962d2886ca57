"""One fold: search, fit, test and store."""

import shutil
import time
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import torch

from adbench.config.own_code import own_targets
from adbench.data.splitting.splits import TEST, VAL
from adbench.errors import DivergedError
from adbench.inference.familiarity import describe_training
from adbench.inference.loading import pattern_scores
from adbench.methods.base import Method
from adbench.methods.reuse import Reuse
from adbench.runner.plan import Plan, fold_seed
from adbench.runner.tuning import tune
from adbench.store.run_folder import RunFolder, probability_columns
from adbench.store.tensors import save_tensors
from adbench.training.cost import measure_model
from adbench.training.fit import ProgressHook
from adbench.training.scores import PREDICT_BATCH, evaluating, to_probabilities


def run_fold_if_free(
    plan: Plan, fold: int, folder: RunFolder, progress: ProgressHook, wait: bool = False
) -> None:
    """Unless the fold is done, or another process is at it and this one is not to wait."""
    with folder.claim_fold(fold, wait) as claimed:
        if claimed and not folder.fold_intact(fold):
            try:
                run_fold(plan, fold, folder, progress)
            except DivergedError as error:
                raise DivergedError(f"in fold {fold}, {error}") from error


def run_fold(plan: Plan, fold: int, folder: RunFolder, progress: ProgressHook) -> None:
    seed = fold_seed(plan.settings.seed, fold)
    started, search = time.perf_counter(), Reuse()
    training = plan.training(seed, progress)
    if trials := tune(plan, fold, seed, training.part(0, 0.7).progress, search):
        plan = replace(plan, settings=plan.settings.with_values(trials[0]["settings"]))
        training = plan.training(seed, progress).part(0.7, 1)
    searched = time.perf_counter() - started + search.saved_seconds
    training = replace(
        training,
        trainer={"default_root_dir": folder.path / f"logs/fold{fold}"} | training.trainer,
        checkpoints=folder.checkpoints(fold),
        logger=partial(_logger, plan, folder, fold),
    )

    torch.manual_seed(seed)
    method = plan.new_method()
    started = time.perf_counter()
    data = plan.training_side(fold)
    record = method.fit(data, training)
    training_seconds = searched + time.perf_counter() - started + record.reused_seconds

    progress(1, "testing")
    _test(plan, fold, method, folder, training.device)
    if plan.settings.protocol.by_subject and len(data.val):
        if (scores := record.validation_scores) is None:
            scores = method.score_samples(data.val, training.device)
        _store_validation(plan, fold, folder, to_probabilities(scores)[data.val.of_row])
    cost = measure_model(method, next(method.inputs(data.train, 16)), training.device)
    save_tensors(method.state_dict(), folder.weights(fold))
    save_tensors(describe_training(data.train), folder.training_images(fold))
    fit: dict[str, Any] = asdict(record) | {
        "tuned": trials[0]["settings"] if trials else {},
        "trials": trials,
        "threads": torch.get_num_threads(),
        "sample_shape": list(data.train[:1][0].shape[1:]),
    }
    del fit["validation_scores"]
    if own_targets([plan.settings.model, plan.settings.head]) and not method.needs:
        fit["test_pattern_scores"] = pattern_scores(method, fit["sample_shape"])
    if curves := fit.pop("curves"):
        folder.write_table(f"folds/{fold}/curves.csv", pd.DataFrame(curves))
    folder.seal_fold(fold, fit | {"cost": cost | {"training_seconds": training_seconds}})
    shutil.rmtree(folder.checkpoints(fold), ignore_errors=True)


def _test(
    plan: Plan, fold: int, method: Method, folder: RunFolder, device: torch.device | str
) -> None:
    rows = plan.folds.rows(fold, TEST).reindex(columns=["fold", "path", "subject", "label"])
    columns = probability_columns(plan.cohort.classes)
    predictions = rows.reindex(columns=[*rows, *columns])
    if len(rows):  # a final model has none
        test = plan.folds.samples(fold, TEST)
        predictions[columns] = to_probabilities(method.score_samples(test, device))[test.of_row]
        if plan.settings.pooling and plan.settings.pooling.attention_width:
            weights = _attention(method, test, device)
            folder.write_table(
                f"folds/{fold}/attention.csv", rows.reset_index(drop=True).join(weights)
            )
    folder.write_table(f"folds/{fold}/predictions.csv", predictions)


def _store_validation(plan: Plan, fold: int, folder: RunFolder, probabilities: np.ndarray) -> None:
    rows = plan.folds.rows(fold, VAL).reindex(columns=["fold", "path", "subject", "label"])
    rows[probability_columns(plan.cohort.classes)] = probabilities
    folder.write_table(f"folds/{fold}/validation.csv", rows)


@torch.no_grad()
def _attention(method: Any, scans: Any, device: torch.device | str) -> pd.DataFrame:
    """By row, each slice's position in its scan and its weight there."""
    with evaluating(method, device):
        weights = [
            scan.cpu().numpy()
            for batch in scans.batches(PREDICT_BATCH)
            for scan in method.net.by_slice(batch.to(device).transpose(1, 2))[1]
        ]
    return pd.concat(
        pd.DataFrame(
            {"position": range(len(own)), "weight": own, "relative_weight": own * len(own)}, rows
        )
        for own, rows in zip(weights, scans.members, strict=True)
    )


def _logger(plan: Plan, folder: RunFolder, fold: int, stage: str) -> Any:
    if plan.settings.logger is None:
        return None
    name, logs = f"{folder.path.resolve().name}-fold{fold}-{stage}", folder.path / "logs"
    logger = plan.settings.logger.build(save_dir=str(logs), name=name, run_name=name)
    logs.mkdir(exist_ok=True)
    kept = ("name", "seed", "split_seed", "input_size", "batch_size", "choices", "optimizer")
    logger.log_hyperparams({key: plan.settings.value_at(key) for key in kept} | {"fold": fold})
    return logger
