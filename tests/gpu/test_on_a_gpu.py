"""Everything that a run does, on a real GPU."""

import numpy as np
import pytest
import torch
from PIL import Image
from test_contract import MODELS, POOLED, STAGED, quick

import adbench
from adbench.config.composition import compose_settings
from adbench.runner.plan import make_plan
from adbench.training.callbacks import SeedEachEpoch
from adbench.training.scores import outputs, to_probabilities

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
    pytest.mark.usefixtures("no_downloads"),
]

GPU = "trainer.accelerator=gpu"
SMALL = (GPU, "input_size=24", "batch_size=5", "trainer.max_epochs=3", "protocol.only_fold=0")
EXACT = (*SMALL, "trainer.precision=32-true", "trainer.deterministic=true")


@pytest.fixture(autouse=True)
def usual_algorithms():
    yield
    torch.use_deterministic_algorithms(False)


def probabilities(folder):
    return folder.predictions().filter(like="p_").to_numpy()


@pytest.mark.parametrize("method", dict.fromkeys([*MODELS, *POOLED, *STAGED]))
def test_a_method_trains_there_and_a_cpu_repeats_its_predictions(run_tiny, tiny, method):
    overrides = [*quick(tiny, method), GPU, "batch_size=3", "trainer.max_epochs=2"]
    folder = run_tiny(*overrides[len(tiny) :])
    plan = make_plan(compose_settings(*overrides))
    test, loaded = plan.folds.samples(0, "test"), adbench.load_method(folder.path)
    restored = to_probabilities(outputs(loaded, loaded.inputs(test, 32)))[test.of_row]
    np.testing.assert_allclose(restored, probabilities(folder), rtol=0, atol=2e-3)


def test_a_stopped_run_goes_on_and_ends_the_same(run_tiny, tmp_path, monkeypatch):
    whole, begun, begin = run_tiny(*EXACT), [], SeedEachEpoch.on_train_epoch_start

    def stop_once(self, trainer, module):
        begun.append(trainer.current_epoch)
        if begun == [0, 1]:
            raise MemoryError
        begin(self, trainer, module)

    monkeypatch.setattr(SeedEachEpoch, "on_train_epoch_start", stop_once)
    with pytest.raises(MemoryError):
        run_tiny(*EXACT, f"run_dir={tmp_path / 'stopped'}")
    resumed = run_tiny(*EXACT, f"run_dir={tmp_path / 'stopped'}")
    assert begun == [0, 1, 1, 2]
    assert resumed.predictions().equals(whole.predictions())


@pytest.mark.parametrize(
    "method",
    [
        "model=cnn3",
        "model=frcnn",
        "model=denseinceps115_cfo",
        "model=cnn3d",
        "model=reference",
        POOLED[0],
    ],
)
def test_explanations_predictions_and_export(run_tiny, tiny, command, tmp_path, method):
    folder = run_tiny(*quick(tiny, method)[len(tiny) :], GPU, "xai=default", "xai.seconds=1")
    assert folder.explanations()["cases"]
    if method in ("model=cnn3", "model=frcnn", "model=denseinceps115_cfo"):
        pixels = adbench.load_data(*tiny)[1][0]
        Image.fromarray(pixels).save(tmp_path / "slice.png")
        images, _ = adbench.load_run(folder.path).predict(tmp_path / "slice.png")
        assert images.filter(like="p_").to_numpy().sum() == pytest.approx(1)
        assert command("export", folder.path)[0] == 0
