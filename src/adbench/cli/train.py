"""Hands the command line to Hydra, and each of Hydra's jobs to a run."""

import os
import sys
import traceback
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

from hydra import version
from hydra._internal.utils import _run_hydra, get_args_parser
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from adbench.cli.start_up import without_collecting
from adbench.cli.sweep import Sweep, finish_sweep, note_job
from adbench.config.composition import composition_errors, resolve
from adbench.config.groups import CONF_DIR
from adbench.config.overrides import VERBATIM, for_a_sweep, for_hydra, may_sweep
from adbench.config.settings import Settings
from adbench.errors import UNEXPECTED, AdbenchError, explained


def launch(arguments: list[str]) -> int:
    sweep = may_sweep(arguments)
    arguments = for_a_sweep(arguments) if sweep else arguments
    # argparse now formats each help text as it is added, and one of Hydra 1.3's is no string.
    with patch.object(ArgumentParser, "_check_help", create=True):
        parser = get_args_parser()
    given = parser.parse_intermixed_args([for_hydra(argument, sweep) for argument in arguments])
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, instead of printing and exiting 1
    # Read when torch loads. Huge pages make the first touch of a large tensor far cheaper.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    Sweep.folder = None
    try:
        with composition_errors():
            # What hydra.main does, except that it would take its arguments from sys.argv.
            version.setbase("1.3")
            _run_hydra(given, parser, _job, str(CONF_DIR), "config")
    except Exception as error:
        if Sweep.folder is None or not (Sweep.folder / "jobs").exists():
            raise
        # A launcher raises when a job's process dies. The other jobs' results still count.
        finish_sweep(Sweep.folder)
        raise AdbenchError(
            f"The launcher lost a job: {str(error)[:400]} The same command does what is missing."
        ) from error
    return finish_sweep(Sweep.folder) if Sweep.folder else 0


def _job(composed: DictConfig) -> None:
    job = HydraConfig.get()
    if job.mode == RunMode.MULTIRUN:
        return _sweep_job(composed, job)
    try:
        _run(composed, job)
    except (AdbenchError, OSError) as error:  # before Hydra adds words of its own
        sys.exit(explained(error).show())


def _sweep_job(composed: DictConfig, job: HydraConf) -> None:
    """A job that fails is noted and does not raise, so that the others go on."""
    facts: dict[str, Any] = {
        "job": composed.job,
        "overrides": " ".join(job.overrides.task),
        "folder": None,
    }

    def note(code: int, error: str = "") -> None:
        note_job(job.sweep.dir, job.job.num, **facts, code=code, error=error)

    def note_folder(folder: Path) -> None:
        facts["folder"] = str(folder)
        note(UNEXPECTED, "killed")  # which stands if nothing overwrites it

    try:
        note(UNEXPECTED, "killed")
        _run(composed, job, note_folder)
    except (AdbenchError, OSError) as error:
        failure = explained(error)
        note(failure.show(f"job {job.job.num}: "), failure.text())
    except Exception as error:
        traceback.print_exc()
        note(UNEXPECTED, repr(error))
    else:
        note(0)


def _repeating_command(composed: DictConfig, job: HydraConf, settings: Settings) -> list[str]:
    """This job alone, as a person would type it, wherever its results went."""
    command = ["adbench"]
    for source in job.runtime.config_sources:
        if source.provider == "command-line":
            command += ["--config-dir", source.path]
    for override in job.overrides.task:
        key = override.partition("=")[0].lstrip("+")
        is_unused = key.startswith("search.") and not settings.search
        if is_unused or key in ("run_dir", "results_dir", "fold"):
            continue
        if VERBATIM.fullmatch(key) and (value := OmegaConf.select(composed, key)):
            command.append(f"{key}={value}")
        else:
            command.append(override.lstrip("+") if key.startswith("trainer.") else override)
    return command


def _run(
    composed: DictConfig, job: HydraConf, on_folder: Callable[[Path], object] | None = None
) -> None:
    with composition_errors():
        settings = resolve(
            composed, job.runtime.choices, job.overrides.task, job.mode == RunMode.MULTIRUN
        )
    if settings.job == "segment":
        from adbench.runner.segmentation import score_segmenters

        score_segmenters(settings)
        return
    with without_collecting():
        from adbench.accel.runtime import keep_freed_memory, quieten_lightning
        from adbench.runner.console import closing_table
        from adbench.runner.run import run

    keep_freed_memory()
    quieten_lightning()
    say = partial(print, flush=True)
    folder = run(settings, _repeating_command(composed, job, settings), say, on_folder)
    say(
        closing_table(folder)
        if folder.finished
        else f"Fold {settings.fold} is done. {folder.path} awaits its other folds."
    )
