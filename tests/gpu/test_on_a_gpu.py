"""Everything that a run does, on a real GPU."""

import numpy as np
import pytest
import torch
from PIL import Image
from test_contract import MODELS, POOLED, STAGED, quick
from torch import nn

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
# 27 training slices or more: whole batches to record, and a short one.
SMALL = (GPU, "input_size=24", "batch_size=5", "trainer.max_epochs=3", "protocol.only_fold=0")
EXACT = (*SMALL, "trainer.precision=32-true", "trainer.deterministic=true")


@pytest.fixture(autouse=True)
def usual_algorithms():
    yield
    torch.use_deterministic_algorithms(False)


@pytest.fixture
def replays(monkeypatch):
    heard, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: heard.append(replay(graph)))
    return heard


def probabilities(folder):
    return folder.predictions().filter(like="p_").to_numpy()


@pytest.mark.parametrize("method", dict.fromkeys([*MODELS, *POOLED, *STAGED]))
def test_a_method_trains_there_and_a_cpu_repeats_its_predictions(
    run_tiny, tiny, method, replays, capsys
):
    overrides = [*quick(tiny, method), GPU, "batch_size=3", "trainer.max_epochs=2"]
    folder = run_tiny(*overrides[len(tiny) :])
    plan = make_plan(compose_settings(*overrides))
    assert bool(replays) == plan.settings.trains_in_epochs
    assert "more slowly" not in capsys.readouterr().err
    test, loaded = plan.folds.samples(0, "test"), adbench.load_method(folder.path)
    restored = to_probabilities(outputs(loaded, loaded.inputs(test, 32)))[test.of_row]
    np.testing.assert_allclose(restored, probabilities(folder), rtol=0, atol=2e-3)


@pytest.mark.parametrize(
    "settings",
    [
        "optimizer=sgd",
        "optimizer=adam scheduler=cosine",
        "optimizer=adamw scheduler=plateau loss=focal",
        "optimizer=rmsprop trainer.limit_train_batches=4",
        "optimizer=adadelta optimizer.lr=0.5",
        "model=frcnn optimizer.alpha=1.1 scheduler=cosine",
        "model=capsnet",
    ],
)
def test_replayed_steps_are_lightnings_steps(run_tiny, tmp_path, replays, settings):
    given = (*EXACT, *settings.split(), "protocol.calibrate=false")
    plain = run_tiny(*given, "speed.cuda_graph=false", f"run_dir={tmp_path / 'plain'}")
    assert not replays
    replayed = run_tiny(*given)
    assert replays
    np.testing.assert_allclose(replayed.curves(0), plain.curves(0), rtol=2e-3)
    np.testing.assert_allclose(probabilities(replayed), probabilities(plain), atol=2e-3)


def test_compiled_steps_learn_the_same(run_tiny, tmp_path, replays, capsys):
    given = (*SMALL, "model=arafa_cnn", "augment=none", "optimizer=sgd", "optimizer.lr=0.01")
    plain = run_tiny(*given, "speed.cuda_graph=false", f"run_dir={tmp_path / 'plain'}")
    compiled = run_tiny(*given, "speed.compile=true")
    assert replays
    assert "more slowly" not in capsys.readouterr().err
    losses = [each.curves(0)["train_loss"] for each in (compiled, plain)]
    np.testing.assert_allclose(*losses, rtol=0.01)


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


class Reads(nn.Module):
    def __init__(self, num_classes):
        super().__init__()
        self.dense = nn.Sequential(nn.Flatten(), nn.Dropout(), nn.LazyLinear(num_classes))
        self.dense(torch.zeros(1, 3, 24, 24))

    def forward(self, images):
        return self.dense(images / max(images.max().item(), 1))


class Waits(Reads):
    def forward(self, images):
        torch.cuda.synchronize()
        return self.dense(images)


@pytest.mark.parametrize("network", [Reads, Waits])
def test_a_step_that_cannot_be_recorded_trains_as_usual(tiny, tmp_path, replays, capsys, network):
    plain = adbench.train(*tiny, *EXACT, f"run_dir={tmp_path / 'plain'}", model=network)
    assert "more slowly" not in capsys.readouterr().err
    asked = adbench.train(
        *tiny, *EXACT, "speed.cuda_graph=true", f"run_dir={tmp_path / 'asked'}", model=network
    )
    assert capsys.readouterr().err.count("without a CUDA graph") == 1
    assert not replays
    np.testing.assert_allclose(
        asked.predictions.filter(like="p_"), plain.predictions.filter(like="p_"), atol=2e-3
    )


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
    cases = folder.explanations()["cases"]
    assert cases
    assert not any(case.get("failed") for case in cases)
    if method in ("model=cnn3", "model=frcnn", "model=denseinceps115_cfo"):
        pixels = adbench.load_data(*tiny)[1][0]
        Image.fromarray(pixels).save(tmp_path / "slice.png")
        images, _ = adbench.load_run(folder.path).predict(tmp_path / "slice.png")
        assert images.filter(like="p_").to_numpy().sum() == pytest.approx(1)
        assert command("export", folder.path)[0] == 0
