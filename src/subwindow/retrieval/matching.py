"""Which stored features resemble the query's: one pass over a few lists of the inverted file."""

from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import kernel
from subwindow.retrieval.postings import Postings, as_pairs
from subwindow.retrieval.store import Store

WORDS_PER_QUERY = 3200  # A query with few features looks further afield for each...
WORDS_PER_FEATURE = 40  # ...up to this.
USUAL_MATCHES = 2**17  # A query with more has to scan twice.
REPEATS = 3  # The matches kept of one feature in one image; bricks or a mesh give hundreds.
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
    sums, found = np.empty(words.shape, np.uint64), np.empty((USUAL_MATCHES, 3), np.int64)
    scan = partial(_scan, as_pairs(store.postings), store.starts, words, signatures, sums)
    if (count := scan(found)) > len(found):
        found = np.empty((count, 3), np.int64)
        scan(found)
    store.verify(words, sums)
    features, rows, bits = found[:count].T
    postings = store.postings.take(rows)
    # A feature that matches all over the collection says little about any one image.
    rarity = np.bincount(features)[features] ** -0.5
    weights = np.ceil(WEIGHT_BY_BITS[bits] * rarity).astype(np.int64)
    pairs = postings["image"].astype(np.int64) * len(descriptors) + features
    # Sorting keys whose last digit is the position is several times faster than a stable argsort.
    order = np.sort((pairs * (MAX_BITS + 1) + bits) * count + np.arange(count)) % max(count, 1)
    earlier = np.concatenate([np.full(REPEATS, -1), pairs[order]])[:-REPEATS]
    order = order[pairs[order] != earlier]
    return Matches(features[order], postings.take(order), weights[order])


@kernel
def _scan(
    pairs: NDArray[np.uint64],
    starts: NDArray[np.uint32],
    words: NDArray[np.int64],
    signatures: NDArray[np.uint64],
    sums: NDArray[np.uint64],
    found: NDArray[np.int64],
) -> int:
    """Count the matches, and list them while there is room. Each word's postings are summed."""
    count = 0
    for feature, rank in np.ndindex(words.shape):
        word, signature, total = words[feature, rank], signatures[feature, rank], np.uint64(0)
        for row in range(np.int64(starts[word]), np.int64(starts[word + 1])):
            total += pairs[row, 0] + pairs[row, 1]
            bits = _count_bits(pairs[row, 0] ^ signature)
            if bits <= MAX_BITS:
                if count < len(found):
                    found[count, 0], found[count, 1], found[count, 2] = feature, row, bits
                count += 1
        sums[feature, rank] = total
    return count


@kernel
def _count_bits(x: np.uint64) -> int:
    count = 0
    while x:  # The compiler knows this loop, and emits one instruction for it.
        x &= x - np.uint64(1)
        count += 1
    return count
