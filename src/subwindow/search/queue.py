"""The priority queue of box sets: a binary max-heap in two arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from subwindow._util.jit import jitable
from subwindow.search.boxset import BoxSet, Range

MAX_SETS = 2**24  # 640 MiB


class Queue(NamedTuple):
    bounds: NDArray[np.float64]
    sets: NDArray[np.int32]
    length: NDArray[np.int64]  # of one element, so that kernels can change it

    @classmethod
    def empty(cls, capacity: int = 1024) -> "Queue":
        return cls(np.empty(capacity), np.empty((capacity, 8), np.int32), np.zeros(1, np.int64))

    def grown(self) -> "Queue":
        """A copy with more room, or a MemoryError."""
        length = self.length[0]
        if len(self.bounds) >= MAX_SETS:
            raise MemoryError
        larger = Queue.empty(4 * len(self.bounds))
        larger.bounds[:length], larger.sets[:length] = self.bounds[:length], self.sets[:length]
        return larger._replace(length=self.length)


@jitable
def push(queue: Queue, bound: float, boxes: BoxSet) -> None:
    slot = queue.length[0]
    queue.length[0] += 1
    while slot > 0 and queue.bounds[(slot - 1) // 2] < bound:
        _move(queue, (slot - 1) // 2, slot)
        slot = (slot - 1) // 2
    queue.bounds[slot] = bound
    for side in range(4):
        queue.sets[slot, 2 * side], queue.sets[slot, 2 * side + 1] = boxes[side]


@jitable
def peek(queue: Queue) -> tuple[float, BoxSet]:
    """The highest bound, and its set."""
    x0, y0, x1, y1 = _range(queue, 0), _range(queue, 1), _range(queue, 2), _range(queue, 3)
    return queue.bounds[0], BoxSet(x0, y0, x1, y1)


@jitable
def pop(queue: Queue) -> tuple[float, BoxSet]:
    leader = peek(queue)
    queue.length[0] -= 1
    last, slot, child = queue.length[0], 0, 1
    while child < last:
        child += (child + 1 < last) & (queue.bounds[child + 1] > queue.bounds[child])  # no branch
        if queue.bounds[child] <= queue.bounds[last]:
            break
        _move(queue, child, slot)
        slot, child = child, 2 * child + 1
    _move(queue, last, slot)
    return leader


@jitable
def _move(queue: Queue, source: int, target: int) -> None:
    queue.bounds[target] = queue.bounds[source]
    old, new = queue.sets[source], queue.sets[target]
    for column in range(8):
        new[column] = old[column]


@jitable
def _range(queue: Queue, side: int) -> Range:
    # Adding 0 widens an int32 in compiled code, where int() would not.
    return int(queue.sets[0, 2 * side]) + 0, int(queue.sets[0, 2 * side + 1]) + 0
