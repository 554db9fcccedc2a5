"""Getting the detector's learner ready. It is imported late, as that takes a second."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from subwindow.labelling.pictures import Pictures

if TYPE_CHECKING:
    from subwindow.detector.training.learner import Learner


def for_folder(pictures: Pictures, features: str | None) -> "Learner":
    """A learner that knows pictures by their numbers."""
    from subwindow.detector.training.learner import Learner

    return Learner(pictures.read, features, range(len(pictures)))


class _Corners:
    """Features that need no download, so that compiling need not wait for one."""

    name, stride = "corners", 4

    def __call__(self, image: NDArray[np.uint8]) -> NDArray[np.float32]:
        return image[self.stride - 1 :: self.stride, self.stride - 1 :: self.stride].astype("f4")


def rehearse() -> None:
    """Learn a white square, so that kernels load, or compile, before the user's first box."""
    from subwindow.detector.training.learner import Learner

    picture = np.zeros((48, 48, 3), np.uint8)
    picture[12:36, 12:36] = 255
    learner = Learner(lambda _: picture, _Corners())
    learner.teach("square", [(12, 12, 36, 36)], ["square"])
    learner.learn()
    learner.suggest("square")
