"""Which stored features resemble the query's: one pass over a few lists of the inverted file."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable, lean_kernel, reordering
from subwindow.retrieval.codebook import BITS, HALF_WORDS, MEAN_SHARE
from subwindow.retrieval.postings import as_pairs
from subwindow.retrieval.store import Store

# A feature reads the lists of its nearest words, until it has had its share of one of these.
WORDS_PER_FEATURE = 48
WORDS_PER_EXAMPLE = 30_000
POSTINGS_PER_EXAMPLE = 1_000_000
MAX_BITS = 25  # Signatures that differ in more bits than this are of different things.

HALF = BITS // 2
MASKS = (1 << (np.arange(HALF) ^ 7)).astype(np.uint32)  # Each byte begins at its highest bit.

Floats = NDArray[np.float32]


class Matches(NamedTuple):
    """Pairs of a feature of the query and a stored one. In order of feature and then of rank."""

    features: NDArray[np.int64]
    rows: NDArray[np.int64]  # Of `Store.postings`.
    ranks: NDArray[np.int64]  # Among the feature's matches, the nearest first.
    distances: Floats  # Squared, and about 1 for an unrelated feature of the same word.


def match(store: Store, descriptors: Floats, neighbours: int, share: float = 1) -> Matches:
    """The nearest stored features of each descriptor, as far as their signatures tell.

    It does that `share` of the work that an example may take.
    """
    codebook = store.codebook
    rotated, distances = codebook.project(descriptors)
    share /= max(len(descriptors), 1)
    count = min(WORDS_PER_FEATURE, math.ceil(WORDS_PER_EXAMPLE * share))
    words, partners = np.full((len(descriptors), count), -1), np.empty(count, np.int64)
    _choose_words(
        *_least(distances, count), store.starts, POSTINGS_PER_EXAMPLE * share, partners, words
    )

    sums = np.empty(words.shape, np.uint64)
    rows = np.full((len(descriptors), neighbours), -1)
    nearness = np.full(rows.shape, np.inf, np.float32)
    pairs, remainder = as_pairs(store.postings), np.empty(BITS, np.float32)
    _scan(pairs, store.starts, rotated, codebook.offsets, words, remainder, sums, rows, nearness)
    store.verify(words[words >= 0], sums[words >= 0])
    features, ranks = np.nonzero(is_match := rows >= 0)
    return Matches(features, rows[is_match], ranks, nearness[is_match])


def _least(distances: Floats, count: int) -> tuple[Floats, NDArray[np.int32]]:
    """The least distances to the centres of each half, in order, and those centres.

    Positive floats sort as their bits do. To sort them with the centre as their last digit is
    several times faster than `argsort`.
    """
    keys = np.abs(distances).view(np.int32)
    keys &= -HALF_WORDS
    keys |= np.arange(keys.shape[2], dtype=np.int32)
    keys.sort()
    least = keys[..., :count].copy()
    return least.view(np.float32), least & HALF_WORDS - 1


@lean_kernel
def _choose_words(
    distances: Floats,
    centres: NDArray[np.int32],
    starts: NDArray[np.int64],
    share: float,
    partners: NDArray[np.int64],
    words: NDArray[np.int64],
) -> None:
    """Fill in each feature's words, nearest first, by the multi-sequence algorithm.

    `partners` is room to note, for each first centre, the next second one to pair it with.
    """
    count = centres.shape[2]
    for feature in range(len(words)):
        partners[:], read = 0, 0.0
        for rank in range(min(words.shape[1], count**2)):
            first, least = 0, np.inf
            for i in range(count):
                if partners[i] < count:
                    distance = distances[0, feature, i] + distances[1, feature, partners[i]]
                    if distance < least:
                        first, least = i, distance
                if partners[i] == 0:
                    break
            word = centres[0, feature, first] * HALF_WORDS + centres[1, feature, partners[first]]
            partners[first] += 1
            words[feature, rank] = word
            read += starts[word + 1] - starts[word]
            if read >= share:
                break


@lean_kernel
def _scan(
    pairs: NDArray[np.uint64],
    starts: NDArray[np.int64],
    rotated: Floats,
    offsets: Floats,
    words: NDArray[np.int64],
    remainder: Floats,
    sums: NDArray[np.uint64],
    rows: NDArray[np.int64],
    distances: Floats,
) -> None:
    """Fill in each feature's nearest rows and their distances, and sum each word's postings.

    A stored remainder is taken to be its signs, at the length of the feature's own remainder.
    To compare that with the feature's exact values tells far more than counting bits does.
    """
    unit = np.float32(1)
    for feature, rank in np.ndindex(words.shape):
        word = words[feature, rank]
        if word < 0:
            continue
        start, stop, total = starts[word], starts[word + 1], np.uint64(0)
        if start < stop or rank == 0:
            first, second = offsets[0, word // HALF_WORDS], offsets[1, word % HALF_WORDS]
            signature, square = _subtract(rotated[feature], first, second, remainder)
            if rank == 0:
                unit = square + np.float32(1e-12)
            height = np.sqrt(unit * MEAN_SHARE)
            for row in range(start, stop):
                total += pairs[row, 0] + pairs[row, 1]
                if _count_bits(pairs[row, 0] ^ signature) <= MAX_BITS:
                    product = height * _signed_sum(remainder, pairs[row, 0])
                    distance = (square + unit - 2 * product) / (2 * unit)
                    if distance < distances[feature, -1]:
                        _insert(rows[feature], distances[feature], row, distance)
        sums[feature, rank] = total


@reordering
def _subtract(
    point: Floats, first: Floats, second: Floats, out: Floats
) -> tuple[np.uint64, np.float32]:
    """Take two offsets from a point. Returns the remainder's signature and squared length."""
    square, low, high = np.float32(0), np.uint32(0), np.uint32(0)
    for i in range(BITS):
        out[i] = point[i] - first[i] - second[i]
        square += out[i] * out[i]
    for i in range(HALF):
        low |= MASKS[i] if out[i] > 0 else np.uint32(0)
        high |= MASKS[i] if out[HALF + i] > 0 else np.uint32(0)
    return np.uint64(low) | np.uint64(high) << np.uint64(HALF), square


@reordering
def _signed_sum(values: Floats, signature: np.uint64) -> np.float32:
    total, low, high = np.float32(0), np.uint32(signature), np.uint32(signature >> np.uint64(HALF))
    for i in range(HALF):
        total += values[i] if low & MASKS[i] else -values[i]
        total += values[HALF + i] if high & MASKS[i] else -values[HALF + i]
    return total


@jitable
def _insert(rows: NDArray[np.int64], distances: Floats, row: int, distance: float) -> None:
    """Put a row in its place among the sorted ones, and drop the last."""
    place = len(rows) - 1
    while place > 0 and distances[place - 1] > distance:
        rows[place], distances[place] = rows[place - 1], distances[place - 1]
        place -= 1
    rows[place], distances[place] = row, distance


@jitable
def _count_bits(x: np.uint64) -> int:
    count = 0
    while x:  # The compiler knows this loop, and emits one instruction for it.
        x &= x - np.uint64(1)
        count += 1
    return count
