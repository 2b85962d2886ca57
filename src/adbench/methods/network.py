"""A network as a method that predicts. It needs no Lightning, which takes seconds to load."""

from typing import Protocol, runtime_checkable

from torch import Tensor, nn

from adbench.accel.speed_up import speed_up
from adbench.methods.base import Frozen, Method
from adbench.methods.calibration import Calibration


@runtime_checkable
class PartlyFrozen(Protocol):
    """A network whose first layers do not train."""

    def frozen_and_trained(self) -> tuple[nn.Module, nn.Module]: ...


class Network(Method):
    """All of a ``Classifier`` but its training."""

    input_kinds = ("slice", "scan", "volume")

    def __init__(self, net: nn.Module) -> None:
        super().__init__()
        self.net = speed_up(net)
        self.calibration = Calibration()

    def forward(self, images: Tensor) -> Tensor:
        if self.input_kind == "scan":
            images = images.transpose(1, 2).expand(-1, -1, 3, -1, -1)
        elif images.dim() == 4 and images.shape[1] == 1:
            images = images.expand(-1, 3, -1, -1)
        return self.calibration(self.net(images))

    def frozen_and_trained(self) -> tuple[Frozen, nn.Module] | None:
        steps = self._steps()
        return steps and (steps[0], nn.Sequential(steps[1], self.calibration))

    def _steps(self) -> tuple[Frozen, nn.Module] | None:
        if self.input_kind != "slice" or not isinstance(self.net, PartlyFrozen):
            return None
        frozen, trained = self.net.frozen_and_trained()
        return Frozen(Network(frozen), repr(frozen), gives_maps=True), trained
