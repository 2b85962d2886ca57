"""A training step that a GPU repeats by itself, instead of waiting for Python to launch each kernel."""

import sys
import warnings
from collections.abc import Callable

import torch
from torch import Tensor

#: From samples and labels to scores and loss.
Step = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


def say_fallback(what: str, cause: object) -> None:
    reason = str(cause).strip().partition("\n")[0][:200]
    print(f"\radbench: training goes on more slowly, without {what} ({reason}).", file=sys.stderr)


class RecordedStep:
    """Takes two ordinary steps, records the third as a CUDA graph, and from then on replays it.

    Every batch must have one shape. A step that cannot be recorded goes on as an ordinary one.
    """

    def __init__(self, step: Step) -> None:
        self._step, self._taken = step, 0
        self._graph: torch.cuda.CUDAGraph | None = None
        self.failed = False

    def __call__(self, samples: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        self._taken += 1
        if self._taken == 2:  # the first made the optimiser's state, and chose the kernels
            return self._rehearse(samples, labels)
        if self._taken == 3 and not self.failed:
            self._record(samples, labels)
        if self._graph is None:
            return self._step(samples, labels)
        self._samples.copy_(samples)
        self._labels.copy_(labels)
        self._graph.replay()
        return self._scores.clone(), self._loss.clone()

    def _rehearse(self, samples: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        with warnings.catch_warnings(record=True, action="always") as heard:
            torch.cuda.set_sync_debug_mode("warn")
            try:
                results = self._step(samples, labels)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        for each in heard:
            if "called a synchronizing" in str(each.message) and not self.failed:
                self._give_up(f"{each.filename}:{each.lineno} waits for the GPU")
        return results

    def _record(self, samples: Tensor, labels: Tensor) -> None:
        self._samples, self._labels = samples.clone(), labels.clone()
        generator = torch.cuda.default_generators[samples.device.index]
        graph, draws = torch.cuda.CUDAGraph(), generator.clone_state()
        try:
            # The outer context restores the stream, which the inner one does not when it fails.
            with torch.cuda.stream(torch.cuda.current_stream()), torch.cuda.graph(graph):
                self._scores, self._loss = self._step(self._samples, self._labels)
        except RuntimeError as error:
            generator.graphsafe_set_state(draws)  # or it would still take itself to be recording
            self._give_up(error.__context__ or error)
        else:
            self._graph = graph

    def _give_up(self, cause: object) -> None:
        self.failed = True
        say_fallback("a CUDA graph", cause)
