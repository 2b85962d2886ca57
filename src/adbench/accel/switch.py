"""When a fast path may be taken."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor

_plain = ContextVar("plain", default=False)


@contextmanager
def plain_formulas() -> Iterator[None]:
    """Run every network as it was before ``speed_up``, for export and for counting operations."""
    token = _plain.set(True)
    try:
        yield
    finally:
        _plain.reset(token)


def fast_paths_on() -> bool:
    """False inside ``plain_formulas``, and while torch traces or compiles."""
    return not (torch.compiler.is_compiling() or torch.jit.is_tracing() or _plain.get())


def fusable(images: Tensor) -> bool:
    """Whether the CPU kernels can take this batch. They compute in float32, under autocast too."""
    mixed = images.dtype == torch.bfloat16 and torch.is_autocast_enabled("cpu")
    return fast_paths_on() and images.is_cpu and (images.dtype == torch.float32 or mixed)


def trains_on_a_gpu(images: Tensor) -> bool:
    """Only training uses mixed precision, so tests, explanations and export keep the plain formulas."""
    return images.is_cuda and torch.is_autocast_enabled("cuda")
