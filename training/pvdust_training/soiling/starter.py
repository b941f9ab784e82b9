"""Train the starter dust model, on simulated sites alone."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from pvdust_training.soiling.examples import Example, make_examples
from pvdust_training.soiling.learn import WINDOW_DAYS, Schedule, train
from pvdust_training.soiling.network import WEIGHTS_FILE, Network
from pvdust_training.soiling.population import random_site

# Lengths in windows. Short sites teach the cold start; long ones keep the state steady for years.
_LENGTHS = (1, 1, 3, 3, 3, 6, 9, 14, 14)
_SITES_AT_ONCE = 16


def simulated_examples(rounds: int, rng: np.random.Generator) -> list[Example]:
    examples = []
    for windows in tqdm(_LENGTHS * rounds, desc="  simulating", leave=False, disable=None):
        sites = [random_site(rng, windows * WINDOW_DAYS) for _ in range(_SITES_AT_ONCE)]
        examples += make_examples(sites)
    return examples


def train_starter(folder: Path, seed: int, rounds: int = 240, steps: int = 60_000) -> None:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    examples = simulated_examples(rounds, rng)
    network = Network()
    progress = partial(tqdm, desc="  dust model", leave=False, disable=None)
    schedule = Schedule(steps, 2e-3, fast_share=0.95, from_scratch=True)
    train(network, examples, schedule, rng, progress)
    torch.save(network.state_dict(), folder / WEIGHTS_FILE)
