"""Strongly regularised linear heads, for far more features than people."""

from collections.abc import Sequence

import torch
from torch import Tensor


def ridge_slopes(features: Tensor, targets: Tensor, penalties: Sequence[float]) -> Tensor:
    """(penalties, targets, features), for centred features and targets."""
    from sklearn.linear_model import ridge_regression  # slow to load, and predicting needs none

    solved = ridge_regression(
        features.numpy(),
        targets.repeat(1, len(penalties)).numpy(),
        features.new_tensor(penalties).repeat_interleave(targets.shape[1]).numpy(),
        solver="cholesky",
        check_input=False,
    )
    return torch.from_numpy(solved).view(len(penalties), targets.shape[1], -1)


def ridge_heads(
    features: Tensor, targets: Tensor, focuses: Sequence[float], penalties: Sequence[float]
) -> Tensor:
    """(focuses, penalties, classes, features): slopes that apply to features less their mean.

    Each feature is standardised, then weighted by its correlation with the targets to the power of
    the focus. A penalty counts in units of a row's mean squared length, so it suits any measure.
    """
    values, targets = features - features.mean(0), targets - targets.mean(0)
    spread = (values.square().mean(0)).sqrt()
    # The floor keeps the background, which hardly varies, from counting as much as the brain.
    scale = 1 / (spread + spread.mean() / 4).clamp_min(1e-6)
    relevance = (targets.T @ values).square().sum(0).sqrt() * scale
    relevance /= relevance.max().clamp_min(1e-12)
    slopes = []
    for focus in focuses:
        weight = scale * relevance**focus
        weight *= weight > 1e-4 * weight.max()  # too small to matter, and slow as denormals
        weight /= (weight * spread).norm().clamp_min(1e-12)
        slopes.append(ridge_slopes(values * weight, targets, penalties) * weight)
    return torch.stack(slopes)
