"""Hands the command line to Hydra, and each of Hydra's jobs to a run."""

import logging
import os
import sys
import warnings
from functools import partial

import hydra
from hydra.conf import HydraConf
from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from adbench.config import Config, composition_errors, resolve, value_at
from adbench.errors import AdbenchError
from adbench.overrides import VERBATIM, for_hydra, with_first_choices
from adbench.usage import CONF_DIR


def launch(arguments: list[str]) -> None:
    sweep = bool({"-m", "--multirun"} & set(arguments))
    arguments = with_first_choices(arguments) if sweep else arguments
    sys.argv = ["adbench", *(for_hydra(argument, sweep) for argument in arguments)]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, instead of printing and exiting 1
    # Read when torch loads. Huge pages make the first touch of a large tensor far cheaper.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    with composition_errors():
        hydra.main(str(CONF_DIR), "config", version_base="1.3")(_job)()


def _job(composed: DictConfig) -> None:
    job = HydraConfig.get()
    sweep = job.mode == RunMode.MULTIRUN
    try:
        with composition_errors():
            config = resolve(composed, job.runtime.choices)
        if sweep and config["run_dir"] is not None:
            config |= {"results_dir": config["run_dir"], "run_dir": None}
        _run(config, _repeating_command(job, config))
    except AdbenchError as error:
        if not sweep:
            sys.exit(error.show())
        error.show(f"job {job.job.num}: ")
        raise  # Hydra goes on with the other jobs, and raises the first error again at the end


def _repeating_command(job: HydraConf, config: Config) -> list[str]:
    """This job alone, as a person would type it, wherever its results went."""
    command = ["adbench"]
    for source in job.runtime.config_sources:
        if source.provider == "command-line":
            command += ["--config-dir", source.path]
    for override in job.overrides.task:
        key = override.partition("=")[0].lstrip("+")
        if key in ("run_dir", "results_dir"):
            continue
        if VERBATIM.fullmatch(key) and value_at(config, key):
            command.append(f"{key}={value_at(config, key)}")
        else:
            command.append(override.lstrip("+") if key.startswith("trainer.") else override)
    return command


def _run(config: Config, command: list[str]) -> None:
    if config["job"] == "segment":
        from adbench.segmentation_job import score_segmenters

        print(score_segmenters(config))
        return
    from adbench.console import closing_table
    from adbench.run import run
    from adbench.runtime import keep_freed_memory

    keep_freed_memory()
    _quieten_lightning()
    say = partial(print, flush=True)
    say(closing_table(run(config, command, say)))


def _quieten_lightning() -> None:
    for name in ("lightning.pytorch", "lightning.fabric", "matplotlib"):
        logging.getLogger(name).setLevel(logging.WARNING)
    warnings.filterwarnings(
        "ignore",
        ".*(does not have many workers|LeafSpec|across ranks is zero|in eval mode at the start).*",
    )
