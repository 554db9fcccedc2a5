"""`subwindow detect`: find and count a model's objects in images."""

import os
from collections.abc import Iterable
from contextlib import ExitStack, closing
from pathlib import Path

from subwindow._util.files import refuse_overwrite
from subwindow._util.progress import track
from subwindow.cli.options import Flag
from subwindow.cli.output import BoxPrinter
from subwindow.images import find_images


def detect(
    model: Path,
    paths: list[Path],
    /,
    *,
    min_confidence: float | None = None,
    json: Flag = False,
    pictures: Path | None = None,
    counts: Path | None = None,
    coco: Path | None = None,
    coco_ids: Path | None = None,
    yolo: Path | None = None,
    overwrite: Flag = False,
    scheduler: str | None = None,
) -> int:
    """Find a model's objects in images, and print their boxes.

    The exit status is 1 if an image could not be read; the rest are done.

    ```
    subwindow detect raccoon.safetensors photo.jpg
    subwindow detect raccoon.safetensors photos/ --pictures boxed/
    subwindow detect cells.safetensors slides/ --counts counts.csv
    ```

    Parameters
    ----------
    model
        A file made by `subwindow train`.
    paths
        Image files, and folders to walk.
    min_confidence
        From 0 to 1; by default the threshold that training chose.
    json
        Print a line of JSON for each image, not a table.
    pictures
        Draw the boxes on copies of the images, in this folder.
    counts
        Write this CSV file of counts per image, in place of the table. An interrupted run resumes.
    coco
        Write this file of COCO results.
    coco_ids
        COCO annotations whose image and category ids the results are to use.
    yolo
        Write YOLO labels in this folder.
    overwrite
        Replace labels, and files that are not earlier results. An input is never replaced.
    scheduler
        The address of a Dask scheduler, whose workers see the images at the same paths.
    """
    from subwindow._util.cluster import connect
    from subwindow._util.journal import journal_for
    from subwindow._util.parallel import ordered_map
    from subwindow.collection.batch import ImageResult, common_folder, detect_images
    from subwindow.collection.counting import counts_table
    from subwindow.datasets import coco_results, yolo_labels
    from subwindow.detector import Detector
    from subwindow.report.annotated import AnnotatedPictures

    detector = Detector.load(model)
    root, classes = common_folder(paths), detector.classes
    drawn = pictures and AnnotatedPictures(pictures, root)
    images = drawn.without_own(find_images(paths)) if drawn else list(find_images(paths))
    if not images:
        raise ValueError(f"there are no images in {', '.join(map(str, paths))}")
    for output in filter(None, [counts, coco]):
        refuse_overwrite(output, filter(None, [model, coco_ids, *images]))
    if counts and counts == coco:
        raise ValueError(f"--counts and --coco both name {counts}; give each its own file")

    with ExitStack() as stack:
        enter = stack.enter_context
        executor = enter(connect(scheduler))
        journal = enter(journal_for(counts)) if counts else None
        count = counts and enter(counts_table(counts, classes, root, overwrite=overwrite))
        detected = detect_images(
            detector, images, min_confidence=min_confidence, executor=executor, journal=journal
        )
        results: Iterable[ImageResult] = enter(closing(detected))
        if drawn:
            results = enter(closing(ordered_map(drawn.draw, results)))
        writers = []
        if coco:
            writers.append(enter(coco_results(coco, classes, ids=coco_ids, overwrite=overwrite)))
        if yolo:
            writers.append(enter(yolo_labels(yolo, classes, overwrite=overwrite)))

        printer, status = BoxPrinter(json), 0
        for result in track(results, "Detecting", len(images)):
            if count:
                count(result)
            if (found := result.found) is None:
                status = 1
                continue
            if json or not counts:
                printer.print(result.path, found.xyxy, found.confidence, found.label)
            for write in writers:
                write(os.path.relpath(result.path, root), result.size, found)
    return status
