"""`subwindow train`: learn a detector from labelled images."""

import logging
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from subwindow.cli.options import Flag
from subwindow.datasets import Unlabelled

log = logging.getLogger(__name__)


def train(
    data: Path,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    features: Literal["sift", "dinov2"] | None = None,
    negatives: Path | None = None,
    channels: str | None = None,
    plain: Flag = False,
    partial: Annotated[bool | None, Parameter(negative="--complete")] = None,
    split: str | None = None,
    images: Path | None = None,
    unlabelled: Unlabelled | None = None,
    seed: int = 0,
) -> None:
    """Learn a detector from labelled images, and say how well it does on held-out ones.

    ```
    subwindow train labelled/ -o model.safetensors
    subwindow train data.yaml -o model.safetensors --features sift --negatives empty/
    ```

    Parameters
    ----------
    data
        A folder, annotation file or ZIP: Pascal VOC, COCO, YOLO, CSV, labelme, CVAT, Label Studio.
    output
        The model file to write.
    features
        By default dinov2, which is downloaded once; sift needs no download.
    negatives
        A folder of pictures without the objects.
    channels
        Up to three channels, counted from 1; max, mean or min to flatten a stack; or both: max,1,3.
    plain
        Use the original method, a linear SVM on SIFT words, with none of the remedies.
    partial
        Whether some objects have no label. By default, training asks if it seems so.
    split
        The split to read, or `all`. By default the training split.
    images
        The folder of the images, when they are not with their annotations.
    unlabelled
        Whether to skip images that have no labels, or take them as empty.
    seed
        The same seed and data give the same model.
    """
    from subwindow.detector import Detector
    from subwindow.detector.modelfile import MODEL

    MODEL.check_destination(output)
    detector = Detector.train(
        data,
        features=features,
        negatives=negatives,
        channels=channels,
        plain=plain,
        partial=partial,
        split=split,
        images=images,
        unlabelled=unlabelled,
        seed=seed,
    )
    detector.save(output)
    log.info(f"Wrote {output}")
