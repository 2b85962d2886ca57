"""What a CPU can check of the fast path for GPUs."""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from adbench.config.composition import compose_settings
from adbench.methods.assembly import build_method
from adbench.runner.plan import make_plan
from adbench.training import loop, replay
from adbench.training.fit import no_progress
from adbench.training.replay import Replay, can_replay


@pytest.mark.parametrize(
    "settings", ["batch_size=2 optimizer=sgd scheduler=cosine", "trainer.limit_train_batches=3"]
)
def test_stretches_of_steps_are_lightnings_steps(run_tiny, tmp_path, monkeypatch, settings):
    given = ("input_size=16", "batch_size=5", "trainer.max_epochs=3", "protocol.only_fold=0")
    given += ("data.slices=5", "trainer.precision=32-true", *settings.split())
    plain = run_tiny(*given, f"run_dir={tmp_path / 'plain'}")
    monkeypatch.setattr(loop, "can_replay", lambda *_: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (0, 0))  # no room to record
    stretches, step = [], Replay.training_step
    monkeypatch.setattr(Replay, "training_step", lambda *given: stretches.append(1) or step(*given))
    replayed = run_tiny(*given)
    assert stretches
    np.testing.assert_array_equal(replayed.curves(0), plain.curves(0))
    assert replayed.predictions().equals(plain.predictions())


class Own(nn.Identity):
    pass


@pytest.mark.parametrize(
    ("settings", "layer", "expected"),
    [
        ("", nn.Identity, True),
        ("optimizer=gfsgd loss=focal trainer.limit_train_batches=2", nn.Identity, True),
        ("", Own, False),
        ("speed.cuda_graph=true", Own, True),
        ("speed.cuda_graph=false", nn.Identity, False),
        ("optimizer=adagrad", nn.Identity, False),
        ("trainer.precision=16-mixed", nn.Identity, False),
        ("trainer.gradient_clip_val=1", nn.Identity, False),
        ("trainer.accumulate_grad_batches=2", nn.Identity, False),
        ("trainer.limit_train_batches=0.5", nn.Identity, False),
        ("trainer.max_steps=0", nn.Identity, False),
    ],
)
def test_only_steps_that_a_recording_cannot_falsify_are_replayed(tiny, settings, layer, expected):
    given = compose_settings(*tiny, "trainer.precision=32-true", *settings.split())
    plan = make_plan(compose_settings(*tiny))
    method, data = build_method(given, 3), plan.training_side(0)
    method.net.head.append(layer())
    training = plan.training(0, no_progress)
    vars(training).update(
        device="cuda", trainer=given.trainer.build(), cuda_graph=given.speed.cuda_graph
    )
    assert can_replay(method, data, training, given.trainer.precision) == expected


def test_a_sweeps_tenth_network_is_still_compiled(monkeypatch):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    for size in range(1, 11):
        replay._compiled(lambda samples, labels: samples + labels)(torch.ones(size), torch.ones(1))
    assert len(graphs) == 10
