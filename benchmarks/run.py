"""adbench against its peers, and its own commands on small and large inputs. Run it on an idle machine."""

import argparse
from functools import partial
from pathlib import Path

import ceilings
import cohorts
import commands
import gpu
import look_alikes
import parts
import volumes
from harness import row
from training import WORK, Training

from adbench.accel.runtime import keep_freed_memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the Kaggle 4-class set's zip")
    parser.add_argument("only", nargs="*", help="names of the measurements to take; by default all")
    parser.add_argument(
        "--peers", default=".venv-peers/bin/python", help="the Python that has the peers"
    )
    parser.add_argument(
        "--keras", action="append", help="a setting to try, such as fp32-onednn; by default all"
    )
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--job-epochs", type=int, default=2)
    options = parser.parse_intermixed_args()
    keep_freed_memory()
    training = Training(options)
    tables = {
        ("Work", "Peer", "Unit", "adbench", "Peer", "Ratio", "To the peer's best"): {
            **{model: partial(training.compare, model) for model in WORK},
            "cnn3d": partial(volumes.cnn3d, training),
            "job": training.whole_job,
            **{
                each.__name__: partial(each, options) for each in (parts.optimiser, parts.lime_maps)
            },
            "gpu": partial(gpu.on_a_gpu, training),
        },
        ("Work", "Result"): {
            "look_alikes": partial(look_alikes.search, training),
            "cohorts": partial(cohorts.study, training),
            "ceilings": partial(ceilings.convolutions_alone, options),
            **{each.__name__: partial(each, training) for each in commands.ALL},
        },
    }
    names = [name for measurements in tables.values() for name in measurements]
    if set(options.only) - set(names):
        parser.error(f"choose from {', '.join(names)}")
    for header, measurements in tables.items():
        if chosen := [
            work for name, work in measurements.items() if name in (options.only or names)
        ]:
            print()
            row(*header)
            row(*["---"] * len(header))
            for work in chosen:
                work()


if __name__ == "__main__":
    main()
