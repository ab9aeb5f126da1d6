"""v1's layers as plain loops over numpy's doubles. A batch of sequences is a list of matrices."""

import itertools
import math

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def windows(images, window, stride, padding, fill, rounding):
    """As [image][channel][y][x][ky][kx]. Pairs are (y, x), and what hangs over the padding is NaN."""
    padded = np.pad(images, [(0, 0), (0, 0), *((each, each) for each in padding)], constant_values=fill)
    sides = [rounding((padded.shape[2 + axis] - window[axis]) / stride[axis]) + 1 for axis in (0, 1)]
    padded = np.pad(padded, [(0, 0), (0, 0), *((0, each) for each in stride)], constant_values=np.nan)
    view = np.lib.stride_tricks.sliding_window_view(padded, window, (2, 3))
    return view[:, :, :: stride[0], :: stride[1]][:, :, : sides[0], : sides[1]]


def convolve(images, filters, window=(3, 3), stride=(1, 1), padding=(0, 0), groups=1):
    patches = np.split(windows(images, window, stride, padding, 0, math.floor), groups, 1)
    banks = np.split(filters.reshape(-1, images.shape[1] // groups, *window), groups)
    parts = [np.einsum("ncyxij,fcij->nfyx", *pair) for pair in zip(patches, banks, strict=True)]
    return np.concatenate(parts, 1)


def convolve_transposed(images, filters, window, stride, padding):
    count, channels, height, width = images.shape
    bank = filters.reshape(channels, -1, window, window)
    result = np.zeros((count, bank.shape[1], (height - 1) * stride + window, (width - 1) * stride + window))
    for y, x in np.ndindex(height, width):
        patch = np.einsum("nc,cfij->nfij", images[:, :, y, x], bank)
        result[:, :, y * stride : y * stride + window, x * stride : x * stride + window] += patch
    return result[:, :, padding : result.shape[2] - padding, padding : result.shape[3] - padding]


def pool(images, function, window, stride, padding=0, rounding=math.ceil):
    fill = np.nan if function is np.nanmax else 0
    return function(windows(images, (window,) * 2, (stride,) * 2, (padding,) * 2, fill, rounding), (4, 5))


def response_norm(images, window, scale, power):
    squares = np.pad(images**2, [(0, 0), ((window - 1) // 2, window // 2), (0, 0), (0, 0)])
    sums = np.lib.stride_tricks.sliding_window_view(squares, window, 1).sum(-1)
    return images * (1 + scale / window * sums) ** -power


def context(sequence, start, length, padding=None):
    before, after = max(-start, 0), max(start + length - 1, 0)
    rows = np.zeros((before + after, sequence.shape[1])) if padding is None else padding
    padded = np.concatenate([rows[:before], sequence, rows[before:]])
    return np.hstack([padded[before + start + block :][: len(sequence)] for block in range(length)])


def recur(sequences, size, cell, reverse=False):
    """`cell` turns a row, the previous output and the previous state into the last two."""
    results = []
    for sequence in sequences:
        output = state = np.zeros(size)
        rows = []
        for row in sequence[::-1] if reverse else sequence:
            output, state = cell(row, output, state)
            rows.append(output)
        results.append(np.reshape(rows[::-1] if reverse else rows, (-1, size)))
    return results


def lstm(sequences, weight, bias, reverse=False, act=np.tanh, state_act=np.tanh):
    size = len(weight)
    peep_input, peep_forget, peep_output = bias.reshape(7, size)[4:]

    def cell(row, output, state):
        blocks = (row + output @ weight + bias.ravel()[: 4 * size]).reshape(4, size)
        taken = act(blocks[0]) * sigmoid(blocks[1] + peep_input * state)
        state = taken + sigmoid(blocks[2] + peep_forget * state) * state
        return sigmoid(blocks[3] + peep_output * state) * state_act(state), state

    return recur(sequences, size, cell, reverse)


def gru(sequences, weight, bias, reverse=False):
    size = len(weight)
    gates, candidate = (part.reshape(size, -1) for part in np.split(weight.ravel(), [2 * size * size]))

    def cell(row, output, state):
        biased = row + bias.ravel()
        update, reset = sigmoid(biased[: 2 * size] + output @ gates).reshape(2, size)
        return (1 - update) * output + update * np.tanh(biased[2 * size :] + (reset * output) @ candidate), state

    return recur(sequences, size, cell, reverse)


def path_scores(scores, weight):
    """Of every sequence of tags."""
    return {
        path: weight[0, path[0]]
        + weight[1, path[-1]]
        + scores[range(len(path)), path].sum()
        + sum(weight[2 + before, after] for before, after in itertools.pairwise(path))
        for path in itertools.product(range(scores.shape[1]), repeat=len(scores))
    }


def crf_cost(scores, tags, weight):
    paths = path_scores(scores, weight)
    return np.log(np.exp(list(paths.values())).sum()) - paths[tuple(tags)]


def crf_decode(scores, weight):
    paths = path_scores(scores, weight)
    return np.array(max(paths, key=paths.get))[:, None]
