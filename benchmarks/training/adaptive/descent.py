"""Fitting a network by gradient descent, with each member stopped by the rows that it holds out."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from probeselect.models.adaptive.network_judge import places_of
from probeselect.models.network import Network, Single, activations

HIDDEN = (64, 64)
BATCH = 256
# Adam's step and its two memories (Kingma and Ba, 2015), and the pull toward the anchor.
STEP, MOMENTUM, MEMORY, DECAY = 1e-3, 0.9, 0.999, 0.5
# Labels are mostly luck, so the weights that count are an average over this share of an epoch.
SMOOTHING = 0.5
CHUNK = 8192


class Rows(NamedTuple):
    """A row's label is its `factors` times the outputs. Member k holds out the rows of fold k."""

    inputs: NDArray[np.float16]
    factors: NDArray[np.float16]
    labels: Single
    weights: Single
    folds: NDArray[np.intp]


def new_network(
    inputs: Sequence[str], outputs: Sequence[str], members: int, rng: np.random.Generator
) -> Network:
    """One that predicts 0."""
    layers = [
        (rng.standard_normal((members, before + 1, after)) / math.sqrt(before)).astype(np.float32)
        for before, after in pairwise([len(inputs), *HIDDEN, len(outputs)])
    ]
    layers[-1][:] = 0
    return Network(tuple(inputs), tuple(outputs), layers)


def widened(network: Network, inputs: Sequence[str], outputs: Sequence[str]) -> Network:
    """The same predictions, from and for names that include its own."""
    first, *middle, last = network.layers
    rows, columns = places_of(inputs), places_of(outputs)
    wide_first = np.zeros((len(first), len(inputs) + 1, first.shape[2]), np.float32)
    wide_first[:, [*(rows[name] for name in network.inputs), -1]] = first
    wide_last = np.zeros((*last.shape[:2], len(outputs)), np.float32)
    wide_last[..., [columns[name] for name in network.outputs]] = last
    return Network(tuple(inputs), tuple(outputs), [wide_first, *middle, wide_last])


def held_out_predictions(
    network: Network, rows: Rows, factors: Sequence[NDArray[np.float16]]
) -> Single:
    """For each table of factors, every row's prediction by the member that holds it out."""
    found = np.zeros((len(factors), len(rows.folds)), np.float32)
    for member in range(len(network.layers[0])):
        own, layers = np.flatnonzero(rows.folds == member), [w[member] for w in network.layers]
        for part in np.array_split(own, len(own) // CHUNK + 1):
            outputs = activations(layers, rows.inputs[part].astype(np.float32))[-1]
            found[:, part] = [np.einsum("ij,ij->i", outputs, table[part]) for table in factors]
    return found


def fitted(
    network: Network,
    rows: Rows,
    epochs: int,
    rng: np.random.Generator,
    anchor: Network | None = None,
) -> Network:
    """Each member as it was after its best epoch, or as it came. Weights decay to the anchor's."""
    members, count = len(network.layers[0]), len(rows.labels)
    unit = float(rows.labels.std())
    if not unit:
        return network
    # Steps of one size suit all layers only if the outputs are of about unit size.
    sizes = [*[1.0] * (len(network.layers) - 1), unit]
    weights, smooth, best = ([layer.copy() for layer in network.layers] for _ in range(3))
    rests = anchor.layers if anchor else [np.float32(0)] * len(weights)
    means, squares = ([np.zeros_like(layer) for layer in weights] for _ in range(2))
    least, batches, step = _errors(network, rows), math.ceil(count / BATCH), 0
    blend = min(1.0, 1 / (SMOOTHING * batches))
    for _ in range(epochs):
        for batch in np.array_split(rng.permutation(count), batches):
            step += 1
            rate = STEP * math.sqrt(1 - MEMORY**step) / (1 - MOMENTUM**step)
            for i, slope in enumerate(_slopes(weights, rows, batch, members)):
                means[i] += (1 - MOMENTUM) * (slope - means[i])
                squares[i] += (1 - MEMORY) * (slope * slope - squares[i])
                # The floor keeps the weights of rare inputs from taking the longest steps.
                spread = np.sqrt(squares[i])
                move = (rate * sizes[i]) * means[i] / (spread + (0.1 * spread.mean() + 1e-20))
                weights[i] -= move + STEP * DECAY * (weights[i] - rests[i])
                smooth[i] += blend * (weights[i] - smooth[i])
        errors = _errors(replace(network, layers=smooth), rows)
        better, least = errors < least, np.minimum(errors, least)
        for kept, layer in zip(best, smooth, strict=True):
            kept[better] = layer[better]
    return replace(network, layers=best)


def _errors(network: Network, rows: Rows) -> NDArray[np.float64]:
    misses = held_out_predictions(network, rows, [rows.factors])[0] - rows.labels
    return np.bincount(rows.folds, rows.weights * misses**2, len(network.layers[0])).astype(float)


def _slopes(
    layers: list[Single], rows: Rows, batch: NDArray[np.intp], members: int
) -> list[Single]:
    """Of the weighted squared error, by backpropagation."""
    *before, outputs = activations(layers, rows.inputs[batch].astype(np.float32))
    factors = rows.factors[batch].astype(np.float32)
    misses = np.einsum("kij,ij->ki", outputs, factors) - rows.labels[batch]
    misses *= rows.weights[batch] * (rows.folds[batch] != np.arange(members)[:, None])
    pull, slopes = misses[..., None] * factors, []
    for layer, inputs in zip(layers[::-1], before[::-1], strict=True):
        slopes.append(np.concatenate([inputs.swapaxes(-1, -2) @ pull, pull.sum(1)[:, None]], 1))
        if layer is not layers[0]:
            pull = (pull @ layer[:, :-1].swapaxes(1, 2)) * (inputs > 0)
    return slopes[::-1]
