"""One run, from settings to report. Several processes can share one, each taking the folds that are free."""

import shlex
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import nibabel
import pandas as pd
import torch

from adbench.config.settings import Settings
from adbench.data.splitting.splits import TRAIN
from adbench.errors import DivergedError, InputError, listing
from adbench.evaluation.covariates import NO_COVARIATES
from adbench.evaluation.summary import current_metrics, run_outcomes, summarise
from adbench.inference.familiarity import describe_seen
from adbench.methods.base import Method
from adbench.report.people import misjudged_pictures
from adbench.report.quality import worst_scans
from adbench.runner.console import RunProgress, opening_lines
from adbench.runner.fold import run_fold_if_free
from adbench.runner.plan import Plan, make_plan
from adbench.runner.provenance import provenance
from adbench.runner.side_by_side import folds_at_once, run_side_by_side
from adbench.runner.tuning import search_space
from adbench.store.files import atomic
from adbench.store.run_folder import RunFolder
from adbench.store.tensors import save_tensors

_WORST_SHOWN = 6


def run(
    settings: Settings,
    command: Sequence[str] = (),
    say: Callable[[str], object] = print,
    on_folder: Callable[[Path], object] | None = None,
) -> RunFolder:
    """Do the requested folds that the run's folder lacks, and finish the run once it has them all.

    ``on_folder`` hears of the folder as soon as it is known, and so even if the run then fails.
    """
    plan = make_plan(settings)
    _check_covariates(plan)
    explain = _checked_method(plan).reads_images and bool(settings.xai.methods)
    explain &= settings.protocol.name != "final"  # the cases are test images
    folder, identity = (
        RunFolder.placed(settings.run_dir, settings.results_dir, plan.folder_name()),
        plan.identity(),
    )
    at_once = 1 if folder.finished else folds_at_once(plan)
    with folder.claim(identity):
        if on_folder:
            on_folder(folder.path)
        if folder.finished:
            say("This run has already finished.")
            _restate(folder, settings, list(command))
            if explain:
                _explain(plan, folder, say)
            return folder
        if (status := folder.status())["state"] == "diverged":
            raise _diverged(folder, status["message"])
        _record_plan(plan, folder, list(command))
    say(opening_lines(folder))
    try:
        _run_folds(plan, at_once, folder, say)
        with folder.claim(identity):
            if not folder.finished and all(map(folder.fold_intact, plan.fold_numbers)):
                _finish(plan, folder)
                if explain:
                    _explain(plan, folder, say)
    except DivergedError as error:
        folder.set_status("diverged", str(error))
        raise _diverged(folder, str(error)) from error
    except BaseException as error:
        folder.note_failure(error)
        raise
    return folder


def _diverged(folder: RunFolder, cause: str) -> DivergedError:
    return DivergedError(
        f"The run diverged: {cause}. It has no metrics. Try a lower optimizer.lr or, with "
        f"gfsgd, a lower optimizer.alpha. Its settings are in {folder.path}."
    )


def _check_covariates(plan: Plan) -> None:
    columns = [name for name in plan.cohort.manifest if name not in NO_COVARIATES]
    if absent := [name for name in plan.settings.covariates if name not in columns]:
        raise InputError(
            f"covariates names {listing(absent)}, but {plan.cohort.title} gives "
            f"{listing(columns, 30) or 'none'}. Add such a column to a manifest."
        )


def _checked_method(plan: Plan) -> Method:
    """Try the method on blank samples before anything is written."""
    search_space(plan.settings)
    method = plan.new_method()
    if lacking := [name for name in method.needs if name not in plan.cohort.manifest]:
        raise InputError(
            f"{plan.settings.name} needs each person's {' and '.join(lacking)}, which "
            f"{plan.cohort.title} does not give. Add such columns to a manifest."
        )
    shape = plan.folds.samples(plan.fold_numbers[0], TRAIN)[:1][0].shape[1:]
    try:
        method.check(torch.zeros(2, *shape), len(plan.cohort.classes))
    except (RuntimeError, AssertionError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"The model cannot take a {plan.settings.input.kind} of {'×'.join(map(str, shape[1:]))} "
            f"(input_size, model.input): {error}"
        ) from error
    return method


def _record_plan(plan: Plan, folder: RunFolder, command: list[str]) -> None:
    facts = provenance(plan.identity(), command, plan.cohort, plan.machine)
    folder.write_json(
        "provenance.json", facts | {"code": plan.code_digests, "code_covers": "imported"}
    )
    for file in plan.code:
        if not file.installed:
            with atomic(folder.code / file.import_path) as partial:
                partial.write_bytes(file.content)
    folder.write_config(plan.settings.plain() | {"fold": None})
    folder.write_table("manifest.csv", plan.cohort.manifest)
    if plan.cohort.omissions.entries:
        folder.write_table("left_out.csv", plan.cohort.omissions.table())
    if template := plan.settings.slicing.build().template:
        with atomic(folder.template) as partial:
            nibabel.save(nibabel.load(template), partial)
    folder.write_table(
        "splits.csv",
        plan.folds.splits.reindex(columns=["fold", "role", "path", "subject", "label"]),
    )
    folder.set_status("running")


def _run_folds(plan: Plan, at_once: int, folder: RunFolder, say: Callable[[str], object]) -> None:
    """First the folds that nobody is working on. Then wait for the others, and do any that were abandoned."""
    wanted = plan.fold_numbers if plan.settings.fold is None else [plan.settings.fold]
    missing = [fold for fold in wanted if not folder.fold_intact(fold)]
    with RunProgress(missing) as progress:
        if at_once > 1 and missing:
            say(f"{at_once} folds train side by side.")
            run_side_by_side(plan, missing, at_once, folder, progress.hook)
        else:
            for fold in missing:
                run_fold_if_free(plan, fold, folder, progress.hook(fold))
        for fold in (fold for fold in missing if not folder.fold_finished(fold)):
            say(f"Waiting for the process that is working on fold {fold}.")
            run_fold_if_free(plan, fold, folder, progress.hook(fold), wait=True)


def _finish(plan: Plan, folder: RunFolder) -> None:
    folder.write_table("predictions.csv", pd.concat(map(folder.predictions, plan.fold_numbers)))
    save_tensors(describe_seen(plan.cohort), folder.seen_images)
    if worst := worst_scans(plan.cohort.alignments(), _WORST_SHOWN):
        folder.write_json("worst_scans.json", worst)
    if plan.settings.protocol.name != "final" and (people := run_outcomes(folder).get("subject")):
        folder.write_json("misjudged.json", misjudged_pictures(people, plan.cohort))
    for fold in plan.fold_numbers:
        shutil.rmtree(folder.checkpoints(fold), ignore_errors=True)
    metrics = summarise(folder)
    _report(folder, metrics)
    folder.finish(metrics)


def _restate(folder: RunFolder, settings: Settings, command: list[str]) -> None:
    """Bring a finished run up to date with the settings that change only its metrics."""
    stored = folder.config() | {"name": folder.metrics()["name"]}
    wanted = stored | {key: settings.value_at(key) for key in ("name", "covariates", "prevalence")}
    if wanted != stored:
        folder.write_config(wanted)
        folder.write_json("provenance.json", folder.provenance() | {"command": shlex.join(command)})
        metrics = summarise(folder)
        _report(folder, metrics)
        folder.finish(metrics)


def _explain(plan: Plan, folder: RunFolder, say: Callable[[str], object]) -> None:
    """This comes after the metrics are stored, so that no failure here can cost the run them."""
    earlier = folder.explanations()
    if earlier and earlier["settings"] == plan.settings.xai.plain():
        return
    try:
        from adbench.runner.explanation import explain_run  # its libraries take seconds to load

        device = plan.machine.device
        explain_run(folder, plan.settings, plan.cohort, device, trusted=True)
        _report(folder, current_metrics(folder))
    except Exception as error:
        say(
            f"The run has finished, but its explanations failed ({type(error).__name__}: {error}). "
            f"To try them again: adbench explain {shlex.quote(str(folder.path))}"
        )


def _report(folder: RunFolder, metrics: dict[str, Any]) -> None:
    from adbench.report.page import write_report  # not before the first batch

    write_report(folder, metrics)
