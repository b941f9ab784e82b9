"""Truncated backpropagation through many sites at once, each carrying its state along."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from pvdust.engine.day_state import FORECAST_DAYS, QUANTILES
from pvdust.engine.soiling.features import ESTIMATES, FEATURES
from pvdust_training.soiling.examples import Example
from pvdust_training.soiling.network import Estimate, Network

WINDOW_DAYS = 128
_FORECAST_WEIGHT = 0.6
_RATE_WEIGHT = 1.0
_CLEANING_WEIGHT = 0.001
_WEIGHT_DECAY = 0.02


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float
    sites: int = 48  # in each step
    fast_share: float = 0.0  # of the steps, which run in bfloat16 where the processor has it
    blank_memory_share: float = 0.05  # of sites, so that the network also works without neighbours
    from_scratch: bool = False  # the inner matrices then learn by Muon, which gets further
    device: str = "cpu"


def train(
    network: Network,
    examples: Sequence[Example],
    schedule: Schedule,
    rng: np.random.Generator,
    progress: Callable[[range], Iterable[int]] = iter,
) -> None:
    """Change the network in place."""
    network.to(schedule.device)
    optimizers = _optimizers(network, schedule)
    streams = [_windows(examples, schedule, rng) for _ in range(schedule.sites)]
    state = torch.zeros(2, schedule.sites, network.units, device=schedule.device)
    fast_steps = schedule.fast_share * schedule.steps * torch.cpu._is_avx512_bf16_supported()
    for step in progress(range(schedule.steps)):
        done = step / schedule.steps
        rate = schedule.learning_rate * min(1, 30 * done + 0.02, (1 - done) / 0.6)
        features, anchors, labels, carries = (
            torch.stack(parts, dim=1).to(schedule.device)
            for parts in zip(*map(next, streams), strict=True)
        )
        estimate, state = network(
            features.float(), anchors, state.detach() * carries[..., None], fast=step < fast_steps
        )
        network.zero_grad()
        objective(estimate, anchors, labels).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
    network.cpu()


def _optimizers(network: Network, schedule: Schedule) -> list[torch.optim.Optimizer]:
    inner: list[Tensor] = []
    rest: list[Tensor] = []
    for weights in network.parameters():
        is_inner = weights.ndim == 2 and weights is not network.answer.weight
        (inner if is_inner and schedule.from_scratch else rest).append(weights)
    adam = torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY)
    if not inner:
        return [adam]
    return [
        adam,
        torch.optim.Muon(inner, weight_decay=_WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
    ]


def objective(estimate: Estimate, anchors: Tensor, labels: Tensor) -> Tensor:
    """Pinball loss, in points. `labels` runs FORECAST_DAYS past the window.

    A day weighs less the wider the filters' own error is, so that noisy sites do not drown out
    quiet ones. The forecast is for an array that nobody washes, so it is scored up to a wash.
    """
    days, device = len(anchors), anchors.device
    truth = labels[..., 0].unfold(0, FORECAST_DAYS + 1, 1)
    _, rate, cleaning, until_wash = labels[:days].unbind(dim=2)
    ahead = torch.arange(FORECAST_DAYS + 1, device=device)
    weight = (0.005 / (anchors[..., ESTIMATES] + 0.002)) ** 0.75
    by_horizon = torch.where(ahead == 0, 1.0, _FORECAST_WEIGHT / FORECAST_DAYS)
    counted = (truth.isfinite() & (ahead < until_wash[..., None])) * weight[..., None] * by_horizon
    miss = truth.nan_to_num()[..., None] - estimate.loss
    # The slope is constant on each side, and is built outside the graph because that is faster.
    slope = (torch.tensor(QUANTILES, device=device) - (miss < 0).float()) * counted[..., None]
    rate_miss = (estimate.rate_per_day - rate.nan_to_num()).abs() * rate.isfinite() * weight
    cleaning_miss = binary_cross_entropy_with_logits(
        estimate.cleaning_logit, cleaning.nan_to_num(), cleaning.isfinite().float()
    )
    pinball = (miss * slope).sum() / weight.numel()
    return 100 * (pinball + _RATE_WEIGHT * rate_miss.mean() + _CLEANING_WEIGHT * cleaning_miss)


def _windows(
    examples: Sequence[Example], schedule: Schedule, rng: np.random.Generator
) -> Iterator[tuple[Tensor, Tensor, Tensor, Tensor]]:
    """One random site after another, window by window, with 0 where the state starts afresh."""
    while True:
        features, anchors, labels = examples[int(rng.integers(len(examples)))]
        if rng.random() < schedule.blank_memory_share:
            features = pad(features[:, :FEATURES], (0, features.shape[1] - FEATURES))
        if short := -len(features) % WINDOW_DAYS:
            features, anchors = (pad(days, (0, 0, 0, short)) for days in (features, anchors))
        labels = pad(labels, (0, 0, 0, short + FORECAST_DAYS), value=torch.nan)
        for first in range(0, len(features), WINDOW_DAYS):
            rows = slice(first, first + WINDOW_DAYS)
            carries = torch.tensor([float(first > 0)])
            yield features[rows], anchors[rows], labels[first : rows.stop + FORECAST_DAYS], carries
