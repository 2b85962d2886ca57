"""A temperature and an offset for each class, fitted on validation subjects."""

import numpy as np
import torch
from scipy.optimize import brentq, minimize
from torch import Tensor

from adbench.data.rows import Rows
from adbench.methods.base import DataSized

_LARGEST_SCORE = 1000


class Calibration(DataSized):
    """The identity until it is fitted.

    AUROC judges only the order of scores, so the epoch with the best one may still call everyone
    the same class, and a network is far surer on its training people than it should be on others.
    """

    scale: Tensor
    offset: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("scale", torch.ones(()))
        self.register_buffer("offset", torch.zeros(()))

    def forward(self, scores: Tensor) -> Tensor:
        return scores * self.scale + self.offset

    def fit(self, scores: Tensor, rows: Rows) -> None:
        self.fit_to(scores, rows.labels, rows.table["subject"].nunique())

    def fit_to(self, scores: Tensor, labels: Tensor, people: int) -> None:
        """Minimise the log loss with classes weighted equally."""
        present, labels, counts = labels.unique(return_inverse=True, return_counts=True)
        if len(present) < 2:
            return
        known = scores[:, present].double()
        known = known - known.mean(1, keepdim=True)
        centre = known.mean(0)
        spread = (known - centre).std().clamp_min(1e-9)
        # Platt's softened targets keep a few well-separated people from implying certainty.
        # All classes are softened alike, or weak scores would fall to the largest one.
        targets = (torch.eye(len(present)) * people / len(present) + 1).double()
        targets = (targets / targets.sum(1, keepdim=True))[labels] / counts[labels, None]

        @torch.enable_grad()
        def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
            point = torch.tensor(values, requires_grad=True)
            adjusted = (known - centre) / spread * point[0] + point[1:]
            loss = -(targets * adjusted.log_softmax(1)).sum()
            return loss.item(), torch.autograd.grad(loss, point)[0].numpy()

        # A positive scale keeps the order that training learnt, however weak it proves.
        # Past the upper bound it would magnify float32's rounding, in a network that learnt nothing.
        most = float(_LARGEST_SCORE * spread / scores[:, present].abs().max().clamp_min(1e-9))
        bounds = [(min(0.05, most), most), *[(None, None)] * len(present)]
        best = torch.from_numpy(
            minimize(loss_and_gradient, np.eye(len(bounds))[0], jac=True, bounds=bounds).x
        )
        scale, offset = best[0] / spread, torch.zeros(scores.shape[1], dtype=torch.float64)
        offset[present] = best[1:] - centre * scale
        rivals = (scores[:, present] * scale + offset[present]).double().logsumexp(1)
        # Nothing here constrains a class that is too small to validate, and unchecked it can win
        # every image. It gets the share that Laplace's rule gives to something never yet seen.
        for absent in set(range(len(offset))) - set(present.tolist()):
            offset[absent] = _offset_for(scores[:, absent] * scale - rivals, 1 / (people + 2))
        self.scale, self.offset = scale.to(self.scale), offset.to(self.offset)


def _offset_for(log_odds: Tensor, share: float) -> float:
    """The shift after which the mean probability equals the share."""
    reach = float(log_odds.abs().max()) + 50
    return brentq(lambda shift: float((log_odds + shift).sigmoid().mean()) - share, -reach, reach)
