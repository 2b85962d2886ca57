"""Every map of one image, with its scores."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor

from adbench.explain import checks
from adbench.explain.effort import RANDOM_ORDERS, Effort, Explaining
from adbench.explain.maps import MAPS, NotApplicableError
from adbench.explain.probe import Probe


@dataclass
class Explainer:
    """``skipped`` gathers the methods that turn out not to apply, with the reason."""

    methods: list[str]
    effort: Effort
    skipped: dict[str, str] = field(default_factory=dict)

    def maps(self, probe: Probe, image: Tensor, target: int, seed: int) -> dict[str, Tensor]:
        found = {}
        for name in self.methods:
            try:
                if name not in self.skipped:
                    found[name] = MAPS[name](probe, image, target, self.effort, seed).nan_to_num(
                        0, 0, 0
                    )
            except NotApplicableError as error:
                self.skipped[name] = str(error)
            except RuntimeError as error:
                if name in ("lime", "occlusion"):
                    raise
                # A user's network may do something that autograd cannot follow.
                self.skipped[name] = (
                    f"its gradient could not be taken ({str(error).splitlines()[0]})"
                )
        return found

    def scores(
        self,
        probe: Probe,
        randomised: Probe | None,
        image: Tensor,
        target: int,
        seed: int,
        maps: dict[str, Tensor],
        planted: np.ndarray | None,
    ) -> dict[str, Any]:
        head, steps = checks.head_mask(image), self.effort.curve_steps
        regions = {"head": head} | (
            {"atrophy": planted} if planted is not None and planted.mean() >= 0.01 else {}
        )
        others = self.maps(randomised, image, target, seed) if randomised else {}
        by_chance = [
            checks.curves(probe, image, target, checks.random_map(head, seed + turn), steps)
            for turn in range(RANDOM_ORDERS)
        ]
        # The curves' ends. For a method that reads scans, the first is not the scan's probability.
        shown, hidden = probe(torch.stack([image, probe.typical]))[:, target].sigmoid().tolist()
        return {
            "probability": shown,
            "typical_probability": hidden,
            "areas": {name: float(region.mean()) for name, region in regions.items()},
            "random": {
                name: np.mean([each[name] for each in by_chance], 0).tolist()
                for name in by_chance[0]
            },
            "methods": {
                name: checks.curves(probe, image, target, saliency, steps)
                | {region: checks.share_inside(saliency, mask) for region, mask in regions.items()}
                | {
                    "resemblance": checks.resemblance(saliency, others[name], head)
                    if name in others
                    else None
                }
                for name, saliency in maps.items()
            },
        }


def explainer_for(settings: Explaining, probe: Probe, flops: float) -> Explainer:
    blocked = probe.obstacle() is not None
    costed = [name for name in settings.methods if not blocked or name in ("lime", "occlusion")]
    segments = any(getattr(module, "segmenter", None) for module in probe.modules())
    return Explainer(
        settings.methods, settings.effort(costed, flops, probe.typical.shape[-1], segments)
    )
