"""A hidden Markov model with one normal value at each time (Rabiner 1989), run on all series at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from phenomine_algorithms.arrays import Floats, Ints
from phenomine_algorithms.errors import InputError
from phenomine_algorithms.progress import SILENT, Progress

_MOST_ROUNDS = 300
_TOLERANCE = 1e-6  # gain in log likelihood for each value


@dataclass(frozen=True)
class Hmm:
    """States by rising mean. A course is an array of times x series; a missing value says nothing of the state."""

    start: Floats
    transitions: Floats
    means: Floats
    sds: Floats

    def log_densities(self, course: Floats) -> Floats:
        """Times x states x series."""
        z = (course[:, None] - self.means[:, None]) / self.sds[:, None]
        return np.nan_to_num(-z * z / 2 - np.log(np.sqrt(2 * np.pi) * self.sds)[:, None], copy=False)

    def viterbi(self, course: Floats) -> Ints:
        """The likeliest path of states of each series (times x series)."""
        scores, steps = self.log_densities(course), np.log(self.transitions)[:, :, None]
        scores[0] += np.log(self.start)[:, None]
        for time in range(1, len(course)):
            scores[time] += (scores[time - 1][:, None] + steps).max(axis=0)
        path = np.empty(course.shape, dtype=int)
        path[-1] = scores[-1].argmax(axis=0)
        for time in range(len(course) - 2, -1, -1):
            path[time] = (scores[time] + steps[:, path[time + 1], 0]).argmax(axis=0)
        return path

    def posterior(self, course: Floats) -> tuple[Floats, Floats, float]:
        """The states' probabilities (times x states x series), the expected transitions, and the log likelihood."""
        logs = self.log_densities(course)
        peaks = logs.max(axis=1, keepdims=True)
        densities = np.exp(logs - peaks)
        forward, scales = np.empty(densities.shape), np.empty(course.shape)
        for time in range(len(course)):
            joint = (self.transitions.T @ forward[time - 1] if time else self.start[:, None]) * densities[time]
            scales[time] = joint.sum(axis=0)
            forward[time] = joint / scales[time]
        backward, moves = np.ones(densities.shape[1:]), np.zeros(self.transitions.shape)
        for time in range(len(course) - 1, 0, -1):
            ahead = densities[time] * backward / scales[time]
            moves += forward[time - 1] @ ahead.T
            forward[time] *= backward
            backward = self.transitions @ ahead
        forward[0] *= backward
        return forward, moves * self.transitions, float(np.log(scales).sum() + peaks.sum())


def baum_welch(courses: Sequence[Floats], states: int, progress: Progress = SILENT) -> tuple[Hmm, Floats, bool]:
    """The model, the log likelihood at each round, and whether it converged. It starts from the values' quantiles."""
    known = np.concatenate([course[~np.isnan(course)] for course in courses])
    if len(np.unique(known[:100_000])) <= states and len(np.unique(known)) <= states:
        raise InputError(f"There are too few different values for {states} states.", field="states")
    low, high = np.quantile(known, [0.01, 0.99])
    means = (np.quantile(known, (np.arange(states) + 0.5) / states) + np.linspace(low, high, states)) / 2
    sticky = (np.eye(states) + 1 / states) / 2
    model, history = (
        Hmm(np.full(states, 1 / states), sticky, means, np.full(states, known.std() / states**0.5)),
        list[float](),
    )
    while len(history) < _MOST_ROUNDS and (len(history) < 2 or history[-1] - history[-2] > _TOLERANCE * len(known)):
        progress.report(len(history) / (len(history) + 30))
        # The small start keeps every transition possible, so that no series has likelihood 0.
        start, moves, powers = np.full(states, 1e-9), np.full((states, states), 1e-9), np.full((3, states), 1e-300)
        history.append(0.0)
        for course in courses:
            probabilities, expected, likelihood = model.posterior(course)
            start, moves, filled = start + probabilities[0].sum(axis=1), moves + expected, np.nan_to_num(course)
            powers += (probabilities @ np.stack([~np.isnan(course), filled, filled * filled], axis=2)).sum(axis=0).T
            history[-1] += likelihood
        means = powers[1] / powers[0]
        sds = np.sqrt(np.maximum(powers[2] / powers[0] - means**2, 1e-4 * known.var()))
        order = np.argsort(means)
        moves = moves[np.ix_(order, order)]
        model = Hmm(start[order] / start.sum(), moves / moves.sum(axis=1, keepdims=True), means[order], sds[order])
    return model, np.array(history), len(history) < _MOST_ROUNDS
