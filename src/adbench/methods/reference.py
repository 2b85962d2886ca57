"""adbench's own method: morphometry of the whole scan under linear heads. docs/reference.md explains it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from adbench.errors import InputError, listing
from adbench.methods.base import Method
from adbench.methods.calibration import Calibration
from adbench.methods.inner_validation import InnerValidation
from adbench.stages.morphometry import LEVELS, MEASURES, Atlas, scaled_to_white_matter, thumbnails
from adbench.training.fit import FitRecord, Training
from adbench.training.scores import PREDICT_BATCH

if TYPE_CHECKING:
    from adbench.data.batches.datamodule import FoldDataModule

PROCEDURE = (
    "Each scan's slices were measured against a template and scored together by ridge heads. The "
    "template, heads and calibration were fitted and chosen on the whole training side, by an "
    "inner cross-validation."
)


def check_candidates(
    measures: Sequence[str], focuses: Sequence[float], penalties: Sequence[float]
) -> None:
    if not measures or isinstance(measures, str) or set(measures) - set(MEASURES):
        raise InputError(f"model.measures is a list from {listing(MEASURES)}.")
    if min(focuses, default=-1) < 0 or min(penalties, default=0) <= 0:
        raise InputError(
            "model.focuses lists numbers from 0 up, and model.penalties numbers above 0."
        )


class Reference(Method):
    """A candidate is one measure, focus and penalty. The best on an inner cross-validation are averaged.

    The model is linear in each slice's measures, so a scan's evidence is the sum of its slices'.
    """

    input_kinds = ("scan",)
    slices: Tensor  # in a usual training scan

    def __init__(
        self,
        num_classes: int,
        measures: Sequence[str],
        focuses: Sequence[float],
        penalties: Sequence[float],
    ) -> None:
        super().__init__()
        check_candidates(measures, focuses, penalties)
        self.num_classes, self.focuses, self.penalties = num_classes, focuses, penalties
        self.atlas = Atlas()
        self.heads = nn.ModuleDict(
            {name: nn.Linear(MEASURES[name].width, num_classes * LEVELS) for name in measures}
        )
        self.calibration = Calibration()
        self.register_buffer("slices", torch.ones(()))

    def forward(self, scans: Tensor) -> Tensor:
        """Scores of scans (N, 1, slices, H, W), or of lone slices (N, 1, H, W) of ordinary scans."""
        if scans.dim() == 5:
            by_slice = self(scans.flatten(0, 2)[:, None])
            return self.whole_scan(by_slice.view(scans.shape[0], -1, self.num_classes))
        shares, measures = self._measure(scans)
        by_level = torch.stack([head(measures[name]) for name, head in self.heads.items()]).sum(0)
        evidence = (by_level.view(-1, self.num_classes, LEVELS) * shares[:, None]).sum(2)
        return self.calibration(evidence / self.slices)

    def whole_scan(self, scores: Tensor) -> Tensor:
        """A scan's (…, classes) scores, from the (…, slices, classes) scores of its slices."""
        usual = self.calibration.offset
        # A scan with more slices than usual has no more evidence for that.
        count = torch.ones_like(scores[..., :1]).sum(-2)
        return usual + (scores - usual).sum(-2) * (self.slices / count.maximum(self.slices))

    def _measure(self, images: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
        scaled = scaled_to_white_matter(images)
        shares, shifts = self.atlas(scaled)
        return shares, {name: MEASURES[name].of(scaled, shifts).flatten(1) for name in self.heads}

    @torch.no_grad()
    def fit(self, data: FoldDataModule, training: Training) -> FitRecord:
        inner = InnerValidation.of(data, training.seed)
        sides = [scans for scans in (data.train, data.val) if len(scans)]
        table = pd.concat([scans.images.table for scans in sides], ignore_index=True)
        scan = torch.from_numpy(np.r_[data.train.of_row, len(data.train) + data.val.of_row])

        def batches() -> Iterator[Tensor]:
            return (images for scans in sides for images in scans.images.batches(PREDICT_BATCH))

        small = torch.cat([thumbnails(scaled_to_white_matter(images)) for images in batches()])
        self.atlas.fit(small, _levels(table))
        self.slices = scan.bincount().median().float()
        volumes, usual = self._volumes(batches(), scan, training.part(0.1, 0.6))

        training.progress(0.6, "choosing")
        slopes, record = inner.averaged_heads(
            volumes, self.focuses, self.penalties, self.calibration
        )
        for name, head in self.heads.items():
            _set_head(head, slopes[name], usual[name])
        return replace(record, procedure=PROCEDURE)

    def _volumes(
        self, batches: Iterator[Tensor], scan: Tensor, training: Training
    ) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
        """How each scan departs from the usual at each level, and that usual: (levels, width)."""
        sizes, levels, done = scan.bincount(), int(self.atlas.top.ceil()) + 1, 0
        cover = torch.zeros(len(sizes), levels)
        sums = {name: torch.zeros(len(sizes), levels, MEASURES[name].width) for name in self.heads}
        for images in batches:
            shares, measures = self._measure(images)
            own = scan[done : done + len(images)]
            shares = shares[:, :levels] / sizes[own, None].maximum(self.slices)
            cover.index_add_(0, own, shares)
            for number in own.unique():
                for name, values in measures.items():
                    sums[name][number] += shares[own == number].T @ values[own == number]
            done += len(images)
            training.progress(done / len(scan), "measuring")
        usual = {
            name: each.sum(0) / cover.sum(0)[:, None].clamp_min(1e-9) for name, each in sums.items()
        }
        return {
            name: each.addcmul_(cover[..., None], usual[name], value=-1).flatten(1)
            for name, each in sums.items()
        }, usual


def _levels(table: pd.DataFrame) -> Tensor:
    """Slice numbers spread evenly over the levels. Without a number for every row there is one level."""
    if "slice" not in table or table["slice"].isna().any():
        return torch.zeros(len(table), dtype=torch.float64)
    rank = torch.from_numpy(pd.factorize(table["slice"], sort=True)[0]).double()
    return rank * min(1, (LEVELS - 1) / max(float(rank.max()), 1))


def _set_head(head: Any, slopes: Tensor, usual: Tensor) -> None:
    by_level = F.pad(slopes.view(len(slopes), *usual.shape), (0, 0, 0, LEVELS - len(usual)))
    head.weight.copy_(by_level.flatten(0, 1))
    head.bias.copy_(-(by_level * F.pad(usual, (0, 0, 0, LEVELS - len(usual)))).sum(2).flatten())
