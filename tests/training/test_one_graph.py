"""What would make a GPU wait for its host, checked without one."""

from contextlib import nullcontext

import pytest
import torch

from adbench.config.composition import compose_settings
from adbench.data.batches.samples import to_unit
from adbench.methods.assembly import build_method


@pytest.mark.parametrize(
    "model",
    ["cnn3", "arafa_cnn", "frcnn", "capsnet", "denseinceps115", "cnn3d", "cnn3 pooling=attention"],
)
def test_a_step_is_one_graph_that_reads_no_value_back(model, monkeypatch):
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())  # which refuses meta
    settings = compose_settings(*f"model={model}".split(), "input_size=24")
    method, augment = build_method(settings, 3), settings.augment.build()
    shape = (2, 1, *[3] * bool(settings.pooling), *settings.input.shape)

    def step(samples, labels):
        return method.loss(method(augment(to_unit(samples))), labels)

    # The meta device holds no values, so reading one fails, as does mixing in the host's tensors.
    method.to("meta")
    batch = torch.empty(shape, dtype=torch.uint8), torch.empty(2, dtype=torch.int64)
    torch.compile(step, backend="eager", fullgraph=True, dynamic=False)(
        *(each.to("meta") for each in batch)
    ).backward()
    assert all(weight.grad is not None for weight in method.parameters())
