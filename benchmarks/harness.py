"""What the benchmarks share: calling a program, and taking turns."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

PEERS = Path(__file__).with_name("peers")


@dataclass(frozen=True)
class Call:
    seconds: float
    gigabytes: float
    output: str


def call(*arguments, accept=(0,), cache=None):
    """Peak memory comes from wait4, so the benchmarks need a Unix."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, arguments)),
            stdout=output,
            stderr=errors,
            env=os.environ | ({"ADBENCH_CACHE": str(cache)} if cache else {}),
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = (
            time.perf_counter() - started,
            os.waitstatus_to_exitcode(status),
        )
        output.seek(0)
        errors.seek(0)
        if process.returncode not in accept:
            raise RuntimeError(
                f"{arguments} ended with {process.returncode}: {errors.read()[-2000:]}"
            )
        return Call(
            seconds,
            usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9,
            output.read(),
        )


def adbench(*arguments, **options):
    return call(sys.executable, "-m", "adbench", *arguments, **options)


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def spread(values):
    middle = f"{statistics.median(values):.3g}"
    return f"{middle} ({min(values):.3g} to {max(values):.3g})" if len(values) > 1 else middle


def row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def in_turns(work, peer, unit, ours, theirs, repeats):
    """``ours`` and ``theirs`` each give a rate. The last column is our median over their best."""
    pairs = [(ours(), theirs()) for _ in range(repeats)]
    mine, others = zip(*pairs, strict=True)
    row(
        work,
        peer,
        unit,
        spread(mine),
        spread(others),
        spread([a / b for a, b in pairs]),
        f"{statistics.median(mine) / max(others):.3g}",
    )
