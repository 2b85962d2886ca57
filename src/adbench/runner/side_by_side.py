"""Several folds at once, each in a process of its own: when that pays, and how."""

import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, BrokenExecutor, wait
from dataclasses import replace
from typing import Any

import joblib
import torch
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.backend import get_context
from threadpoolctl import threadpool_limits

from adbench.accel.runtime import keep_freed_memory, quieten_lightning
from adbench.config.identity import fit_settings
from adbench.config.own_code import HELD_NETWORK, own_targets
from adbench.data.volumes.workers import free_memory
from adbench.errors import InputError
from adbench.runner.fold import run_fold_if_free
from adbench.runner.plan import Plan
from adbench.store.run_folder import RunFolder
from adbench.training.cost import activation_bytes
from adbench.training.fit import ProgressHook

#: A process takes seconds to start, which a run repays from so many bytes of activations: about a minute.
_WORTH_A_PROCESS = 2e11
_PROCESS_BYTES = 1.5e9
_COPIES_OF_ACTIVATIONS, _COPIES_OF_WEIGHTS = 2, 8  # with gradients, optimiser and checkpoint
_SECONDS_BETWEEN_NEWS = 0.2

_news: Any = None  # in a worker, the queue that leads to the progress bar


def folds_at_once(plan: Plan) -> int:
    wanted, count = plan.settings.speed.folds_at_once, len(plan.fold_numbers)
    if wanted == 1 or count == 1 or plan.settings.fold is not None:
        return 1
    if wanted == "auto":
        return 1 if _obstacle(plan) else max(min(count, _cores(), _room_for(plan)), 1)
    if obstacle := _obstacle(plan):
        raise InputError(f"speed.folds_at_once={wanted} cannot be used: {obstacle}.")
    return min(int(wanted), count)


def _obstacle(plan: Plan) -> str | None:
    if plan.machine.devices > 1:
        return "each fold already trains on several devices"
    is_held = HELD_NETWORK in own_targets(fit_settings(plan.settings))
    if is_held or any(file.module == "__main__" for file in plan.code):
        return "another process cannot import a network that a notebook or script defines"
    return None


def _cores() -> int:
    return min(torch.get_num_threads(), joblib.cpu_count())


def _room_for(plan: Plan) -> int:
    """How many folds the memory holds, or 0 where one at a time is as fast."""
    settings = plan.settings
    if _cores() == 1 or not settings.model.has_net or plan.machine.device.type != "cpu":
        return 0
    method: Any = plan.new_method()
    network = method.features.classifier if settings.head else method
    data = plan.training_side(plan.fold_numbers[0])
    if network.frozen_and_trained() and not data.augment:
        return 0  # the first fold's features serve the others
    activations = activation_bytes(network, next(data.train.batches(1)))
    samples = len(data.train) * settings.trainer.max_epochs * len(plan.fold_numbers)
    if activations * samples < _WORTH_A_PROCESS:
        return 0
    weights = sum(weight.nbytes for weight in network.parameters())
    step = _COPIES_OF_ACTIVATIONS * activations * settings.batch_size + _COPIES_OF_WEIGHTS * weights
    return int(free_memory() // (_PROCESS_BYTES + step))


def threads_of(position: int, folds: int, at_once: int, cores: int) -> int:
    """The folds of a last, smaller round get the cores that the others leave."""
    left = folds - position // at_once * at_once
    return max(cores // min(at_once, left), 1)


def run_side_by_side(
    plan: Plan,
    folds: list[int],
    at_once: int,
    folder: RunFolder,
    hook: Callable[[int], ProgressHook],
) -> None:
    """Do those of the folds that nobody else is working on. The first failure stops them all."""
    numbers, news = plan.fold_numbers, get_context().SimpleQueue()
    # A fold reads only the cache, and a source's open files cannot be sent.
    cohort = replace(plan.cohort, pictures=None, planted={})  # type: ignore[arg-type]
    portable = replace(plan, cohort=cohort)
    pool = ProcessPoolExecutor(min(at_once, len(folds)), initializer=_start, initargs=(news,))
    try:
        waiting = {
            pool.submit(
                _work,
                portable,
                fold,
                folder,
                threads_of(numbers.index(fold), len(numbers), at_once, _cores()),
                os.getpid(),
            )
            for fold in folds
        }
        while waiting:
            done, waiting = wait(waiting, _SECONDS_BETWEEN_NEWS, FIRST_EXCEPTION)
            while not news.empty():
                fold, share, words = news.get()
                hook(fold)(share, words)
            for each in done:
                each.result()
    except BrokenExecutor as error:
        raise InputError(
            "A fold's process was killed, probably for lack of memory. With speed.folds_at_once=1, "
            "the run goes on where it stopped."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _start(news: Any) -> None:
    global _news
    _news = news
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the run's own process answers Ctrl-C
    keep_freed_memory()
    quieten_lightning()


def _work(plan: Plan, fold: int, folder: RunFolder, threads: int, parent: int) -> None:
    told = 0.0

    def tell(share: float, words: str) -> None:
        nonlocal told
        if share >= 1 or time.monotonic() - told >= _SECONDS_BETWEEN_NEWS:
            if os.getppid() != parent:
                os._exit(1)  # the run was killed
            _news.put((fold, share, words))
            told = time.monotonic()

    with threadpool_limits(threads):
        torch.set_num_threads(threads)
        run_fold_if_free(plan, fold, folder, tell)
