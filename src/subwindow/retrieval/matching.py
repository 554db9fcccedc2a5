"""Which stored features resemble the query's: one pass over a few lists of the inverted file."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow.jit import kernel
from subwindow.retrieval.postings import Postings, as_pairs
from subwindow.retrieval.store import Store

WORDS_PER_QUERY = 3200  # A query with few features looks further afield for each...
WORDS_PER_FEATURE = 40  # ...up to this.
MAX_BITS = 20  # Signatures that differ in more bits than this are of different things.
# Weights are whole numbers, so that their sums are exact in any order.
PERFECT = 2**16
WEIGHT_BY_BITS = PERFECT * np.exp(-np.square(np.arange(MAX_BITS + 1) / 10))


class Matches(NamedTuple):
    """Pairs of a feature of the query and a posting, in order of image and then of feature."""

    features: NDArray[np.int64]
    postings: Postings
    weights: NDArray[np.int64]


def match(store: Store, descriptors: NDArray[np.float32]) -> Matches:
    """Match each descriptor with the postings of its nearest words that have a like signature."""
    each = min(WORDS_PER_FEATURE, max(1, WORDS_PER_QUERY // len(descriptors)))
    words, signatures = store.codebook.encode(descriptors, each)
    found, sums = _scan(as_pairs(store.postings), store.starts, words, signatures)
    store.verify(words, sums)
    features, rows, bits = found.T
    postings = store.postings.take(rows)
    # A feature that matches all over the collection says little about any one image.
    rarity = np.bincount(features)[features] ** -0.5
    weights = np.ceil(WEIGHT_BY_BITS[bits] * rarity).astype(np.int64)
    order = np.argsort(postings["image"], kind="stable")
    return Matches(features[order], postings.take(order), weights[order])


@kernel
def _scan(
    pairs: NDArray[np.uint64],
    starts: NDArray[np.uint32],
    words: NDArray[np.int64],
    signatures: NDArray[np.uint64],
) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
    """The feature, row and distance of each match; and the sum of each word's postings."""
    found = [0][:0]  # An empty list whose type Numba can tell.
    sums = np.zeros(words.shape, np.uint64)
    for feature, rank in np.ndindex(words.shape):
        word, signature, total = words[feature, rank], signatures[feature, rank], np.uint64(0)
        for row in range(np.int64(starts[word]), np.int64(starts[word + 1])):
            total += pairs[row, 0] + pairs[row, 1]
            bits = _count_bits(pairs[row, 0] ^ signature)
            if bits <= MAX_BITS:
                found.extend((feature, row, bits))
        sums[feature, rank] = total
    return np.array(found, np.int64).reshape(-1, 3), sums


@kernel
def _count_bits(x: np.uint64) -> int:
    count = 0
    while x:  # The compiler knows this loop, and emits one instruction for it.
        x &= x - np.uint64(1)
        count += 1
    return count
