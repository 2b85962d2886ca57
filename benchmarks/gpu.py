"""Training on a GPU, against Lightning with workers, bfloat16 and channels-last.

Both sides take whole epochs of the same images at the papers' batch sizes, and leave out their first epoch,
in which they compile. Neither augments nor validates. They share this process, and so its libraries.
"""

import json
import statistics
import sys
import tempfile

import torch
from harness import PEERS, in_turns
from training import NO_EXTRAS

import adbench
from adbench.config.composition import compose_settings
from adbench.runner.plan import make_plan

#: Whether adbench compiles the network under its paper's schedule, which these few epochs would not repay.
COMPILED = {
    "cnn3": False,
    "arafa_cnn": False,
    "frcnn": True,
    "denseinceps115": True,
    "cnn3d": False,
}
EPOCHS = 4


def on_a_gpu(training):
    for model in COMPILED if torch.cuda.is_available() else ():
        compare(model, training.data, training.options.repeats)


def compare(model, data, repeats):
    sys.path.append(str(PEERS))
    import torch_training

    # Many folds keep the testing, which is not timed here, short.
    settings = [*data, f"model={model}", "augment=none", "protocol.folds=100", *NO_EXTRAS]
    settings += [f"trainer.max_epochs={EPOCHS}", f"speed.compile={COMPILED[model]}"]
    plan = make_plan(compose_settings(*settings))
    (samples, labels), batch = plan.folds.samples(0, "train")[:], plan.settings.batch_size
    parameters = set()

    def mine():
        with tempfile.TemporaryDirectory() as folder:
            run = adbench.train(*settings, f"run_dir={folder}")
            fit = json.loads((run.path / "folds/0/fit.json").read_bytes())
        parameters.add(fit["cost"]["parameters"])
        return len(labels) / statistics.mean(fit["epoch_seconds"][1:])

    def theirs():
        result = torch_training.train(model, samples, labels, batch, EPOCHS, "gpu")
        parameters.add(result["parameters"])
        return statistics.harmonic_mean(result["speeds"][1:])

    work = f"`{model}` training on a GPU, batch {batch}"
    in_turns(work, "Lightning with workers", "samples/s", mine, theirs, repeats)
    assert len(parameters) == 1, f"the two sides differ in their parameter counts: {parameters}"
