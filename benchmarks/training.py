"""Training through the adbench command, against each peer on the same images.

Both sides leave out their first epoch, in which they compile, and neither augments nor validates. The peer
first tries each of its settings, and then takes its turns with the fastest.
"""

import json
import statistics
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from harness import PEERS, adbench, call, in_turns

import adbench as api
from adbench.accel.runtime import fastest_precision

# The batch size and batches in an epoch. At denseinceps115's usual 64, a step takes Keras a minute.
WORK = {
    "cnn3": (64, 12),
    "frcnn": (32, 2),
    "arafa_cnn": (32, 40),
    "vgg16": (64, 2),
    "denseinceps115": (8, 2),
    "capsnet": (140, 2),
}
EPOCHS = 3
NO_EXTRAS = ("protocol.only_fold=0", "protocol.val=0", "xai=none")


class Training:
    def __init__(self, options):
        self.options = options
        self.data = ("data=kaggle", f"data.root={options.data}")
        self.precisions = ["fp32"] if fastest_precision("cpu") == "32-true" else ["fp32", "bf16"]
        self.keras_variants = options.keras or [
            f"{precision}-{engine}"
            for precision in self.precisions
            for engine in ("eigen", "xla", "onednn", "onednn-malloc")
        ]

    def ours(self, model, *overrides, epochs=EPOCHS, batches=None):
        """Images a second in each epoch, and the parameter count."""
        batch, batches = WORK[model][0], batches or WORK[model][1]
        # Many folds keep the testing, which is not timed here, short.
        settings = (
            f"model={model} batch_size={batch} trainer.limit_train_batches={batches} "
            f"trainer.max_epochs={epochs} protocol.folds=100"
        )
        with tempfile.TemporaryDirectory() as folder:
            adbench(*self.data, *settings.split(), *NO_EXTRAS, f"run_dir={folder}", *overrides)
            fit = json.loads(Path(folder, "folds/0/fit.json").read_bytes())
        return [batch * batches / seconds for seconds in fit["epoch_seconds"]], fit["cost"][
            "parameters"
        ]

    def compare(self, model):
        batch, batches = WORK[model]
        if model == "capsnet":
            script, peer, variants = (
                "torch_training.py",
                "plain PyTorch",
                self.precisions,
            )
        else:
            script, peer, variants = "keras_training.py", "Keras", self.keras_variants
        manifest, pixels = api.load_data(*self.data, f"model={model}")
        chosen = np.random.default_rng(0).permutation(len(pixels))[: batch * batches]
        counts = set()
        with tempfile.TemporaryDirectory() as folder:
            arrays = Path(folder, "images.npz")
            np.savez(arrays, images=pixels[chosen], labels=manifest["label"].factorize()[0][chosen])

            def theirs(variant, epochs=EPOCHS):
                result = json.loads(
                    call(
                        self.options.peers, PEERS / script, model, arrays, batch, epochs, variant
                    ).output.splitlines()[-1]
                )
                counts.add(result["parameters"])
                return statistics.mean(result["speeds"][1:])

            def mine():
                # vgg16 would otherwise reuse its frozen layers' output, which the peer is not asked to do.
                augment = "khan" if model == "vgg16" else "none"
                speeds, parameters = self.ours(
                    model,
                    f"augment={augment}",
                    "trainer.accelerator=cpu",
                    batches=batches,
                )
                counts.add(parameters)
                return statistics.mean(speeds[1:])

            tried = (
                {variant: theirs(variant, 2) for variant in variants} if len(variants) > 1 else {}
            )
            best = max(variants, key=lambda variant: tried.get(variant, 0))
            print(f"{model}, the peer's settings: {tried}", file=sys.stderr)
            in_turns(
                f"`{model}` training, batch {batch}",
                f"{peer}, {best}",
                "images/s",
                mine,
                lambda: theirs(best),
                self.options.repeats,
                tried.values(),
            )
        assert len(counts) == 1, (
            f"the two sides' {model} differ in their parameter counts: {counts}"
        )

    def whole_job(self):
        """Five folds from a folder of files and an empty cache, with augmentation, validation and testing."""
        epochs = self.options.job_epochs
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(self.options.data) as archive:
            archive.extractall(files := Path(folder, "files"))
            runs = []

            def mine():
                runs.append(run := Path(folder, f"run{len(runs)}"))
                settings = (
                    f"model=cnn3 data=kaggle trainer.accelerator=cpu trainer.max_epochs={epochs} "
                    "xai=none"
                )
                return (
                    3600
                    / adbench(
                        *settings.split(),
                        f"data.root={files}",
                        f"run_dir={run}",
                        cache=run.with_suffix(".cache"),
                    ).seconds
                )

            def theirs():
                return (
                    3600
                    / call(
                        self.options.peers,
                        PEERS / "monai_job.py",
                        files,
                        runs[0] / "splits.csv",
                        epochs,
                        fastest_precision("cpu"),
                    ).seconds
                )

            in_turns(
                f"a 5-fold `cnn3` job, max_epochs={epochs}",
                "MONAI with Lightning",
                "jobs/h",
                mine,
                theirs,
                self.options.repeats,
            )
