"""A fitted method as the thing that explanations question."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

BATCH = 16


class Probe(nn.Module):
    """Gives each class's log-odds, which still move where a probability is stuck at 1.

    To hide part of an image is to show ``typical``, the mean training image, there. Black would not
    do: in a T1 scan it is fluid, and so itself a sign of atrophy.
    """

    typical: Tensor

    def __init__(
        self, method: nn.Module, typical: Tensor, device: torch.device | str = "cpu"
    ) -> None:
        super().__init__()
        self.method = method
        self.register_buffer("typical", typical)
        self.requires_grad_(False).eval().to(device)

    def forward(self, images: Tensor) -> Tensor:
        scores = self.method(images)
        own = torch.eye(scores.shape[1], dtype=torch.bool, device=scores.device)
        return scores - scores[:, None].masked_fill(own, -torch.inf).logsumexp(2)

    @torch.no_grad()
    def showing(self, image: Tensor, masks: Iterable[Tensor]) -> Tensor:
        """The log-odds when each of these batches of (N, H, W) masks shows part of a (1, H, W) image."""
        return torch.cat(
            [
                self(torch.where(batch[:, None].to(image.device), image, self.typical)).cpu()
                for batch in masks
            ]
        )

    def obstacle(self) -> str | None:
        """Why gradients cannot reach the image, if they cannot."""
        reasons = (getattr(module, "blocks_gradients", None) for module in self.modules())
        return next(filter(None, reasons), None)
