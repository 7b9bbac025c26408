"""Trains the network that describes a nucleus's appearance: train_appearance.py CELLS.csv OUT.onnx

CELLS.csv lists crops by `file`, `label` and `movie`. Needs PyTorch and onnx, which Phenomine itself does not.
"""

import argparse
import csv
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from fitting import Layer, export, fit, predict
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

from phenomine_algorithms.arrays import Floats
from phenomine_algorithms.imaging.brightness import Light
from phenomine_algorithms.imaging.central import central_nucleus
from phenomine_algorithms.imaging.shape import Geometry
from phenomine_algorithms.imaging.surroundings import SIDE, portraits, poses

BATCH = 64
DIMENSIONS = 32


@dataclass(frozen=True)
class Cell:
    light: Light
    pose: Floats

    @classmethod
    def read(cls, path: Path) -> "Cell":
        crop = np.array(Image.open(path))
        geometry = Geometry.of(central_nucleus(crop))
        return cls(Light.of(geometry.regions, crop), poses(geometry))

    def glimpse(self, random: np.random.Generator) -> Floats:
        """Its portrait, had it been outlined a little differently."""
        x, y, radius, angle = self.pose[0]
        across, down, larger, turn, gain = random.normal(0, [0.08, 0.08, 0.1, 0.2, 0.1])
        pose = [
            x + across * radius,
            y + down * radius,
            radius * np.exp(larger),
            angle + turn + np.pi * random.integers(2),
        ]
        picture = portraits(replace(self.light, signal=self.light.signal * np.exp(gain)), np.array([pose]))[0]
        return picture[:: random.choice([-1, 1])]


class Describer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            Layer(1, 16, 4, 2),
            Layer(16, 16),
            Layer(16, 32, stride=2),
            Layer(32, 32),
            Layer(32, 64, stride=2),
            Layer(64, 64),
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(64, DIMENSIONS, 1),
            nn.Flatten(),
        )

    def forward(self, pixels: Tensor) -> Tensor:
        return self.layers(pixels)


def train(cells: list[Cell], labels: list[str], steps: int) -> nn.Module:
    torch.manual_seed(0)
    random, classes = np.random.default_rng(0), np.unique(labels, return_inverse=True)[1]
    chances = np.bincount(classes)[classes] ** -0.3
    # The judge is told each cell's size and brightness, which are measured anyway, so the description can omit them.
    known = torch.tensor(np.log([[cell.pose[0, 2], cell.light.signal[0] + 1] for cell in cells]), dtype=torch.float32)
    known = (known - known.mean(0)) / known.std(0)
    describer, judge = Describer(), nn.Linear(DIMENSIONS + 2, classes.max() + 1)
    targets = functional.one_hot(torch.from_numpy(classes)).float()

    def loss() -> Tensor:
        chosen = random.choice(len(cells), BATCH, p=chances / chances.sum())
        pictures = torch.from_numpy(np.stack([cells[number].glimpse(random) for number in chosen]))[:, None]
        pictures = (pictures + 1e-3) ** torch.exp(0.15 * torch.randn(BATCH, 1, 1, 1))
        pictures += torch.randn_like(pictures) * 0.06 * torch.rand(BATCH, 1, 1, 1) ** 2
        share = max(mixed := random.beta(0.2, 0.2), 1 - mixed)

        def mix(values: Tensor) -> Tensor:
            return share * values + (1 - share) * values.roll(1, 0)

        described = functional.dropout(predict(describer, mix(pictures)), 0.1)
        verdicts = judge(torch.cat([described, 2 * mix(known[chosen])], dim=1))
        return functional.cross_entropy(verdicts, mix(targets[chosen]), label_smoothing=0.1)

    fit(nn.ModuleList([describer, judge]), loss, steps, decay=0.2)
    return describer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=3000)
    options = parser.parse_args()
    with options.table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    cells = [Cell.read(options.table.parent / row["file"]) for row in rows]
    export(train(cells, [row["label"] for row in rows], options.steps), SIDE, {0: "nuclei"}, options.out)


if __name__ == "__main__":
    main()
