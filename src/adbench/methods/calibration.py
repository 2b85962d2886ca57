"""A temperature and an offset for each class, fitted on validation subjects."""

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from adbench.data.rows import Rows
from adbench.methods.base import DataSized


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
        """Minimise the log loss with classes weighted equally. An absent class keeps offset 0."""
        present, labels, counts = rows.labels.unique(return_inverse=True, return_counts=True)
        if len(present) < 2:
            return
        known = scores[:, present].double()
        known = known - known.mean(1, keepdim=True)
        centre = known.mean(0)
        spread = (known - centre).std().clamp_min(1e-9)
        # Platt's softened targets keep a few well-separated people from implying certainty.
        people = torch.tensor(rows.table["subject"].groupby(labels.numpy()).nunique().to_numpy())
        targets = (torch.eye(len(present)) * people + 1).double()
        targets = (targets / targets.sum(1, keepdim=True))[labels] / counts[labels, None]

        @torch.enable_grad()
        def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
            point = torch.tensor(values, requires_grad=True)
            adjusted = (known - centre) / spread * point[0] + point[1:]
            loss = -(targets * adjusted.log_softmax(1)).sum()
            return loss.item(), torch.autograd.grad(loss, point)[0].numpy()

        # A positive scale keeps the order that training learnt, however weak it proves.
        bounds = [(0.05, None)] + [(None, None)] * len(present)
        best = torch.from_numpy(
            minimize(loss_and_gradient, np.eye(len(bounds))[0], jac=True, bounds=bounds).x
        )
        offset = torch.zeros(scores.shape[1], dtype=torch.float64)
        offset[present] = best[1:] - best[1:].mean() - centre * best[0] / spread
        self.scale, self.offset = (best[0] / spread).to(self.scale), offset.to(self.offset)
