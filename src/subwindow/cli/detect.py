"""`subwindow detect`: find and count a model's objects in images and clips."""

from functools import partial
from pathlib import Path

from subwindow.cli.options import Flag
from subwindow.cli.output import BoxPrinter


def detect(
    model: Path,
    paths: list[Path],
    /,
    *,
    min_confidence: float | None = None,
    fps: float = 1,
    json: Flag = False,
    pictures: Path | None = None,
    counts: Path | None = None,
    objects: Path | None = None,
    pixel_size: str | None = None,
    coco: Path | None = None,
    coco_ids: Path | None = None,
    yolo: Path | None = None,
    overwrite: Flag = False,
    scheduler: str | None = None,
) -> int:
    """Find a model's objects in images and video clips, and print their boxes.

    An interrupted run resumes. The exit status is 1 if something could not be read or written;
    the rest is done.

    ```
    subwindow detect raccoon.safetensors photo.jpg
    subwindow detect raccoon.safetensors photos/ --pictures boxed/
    subwindow detect cells.safetensors slides/ --counts counts.csv --objects cells.csv
    ```

    Parameters
    ----------
    model
        A file made by `subwindow train`.
    paths
        Image files, MP4, MOV and AVI clips, and folders to walk.
    min_confidence
        From 0 to 1; by default the threshold that training chose for each class.
    fps
        How many frames of a clip to search for each second; 0 passes clips over.
    json
        Print a line of JSON for each image or frame, not a table.
    pictures
        Draw the boxes on copies of the images, and on each clip's fullest frame, in this folder.
    counts
        Write this CSV file of counts per image, in place of the table. A clip counts the most
        that were seen at once.
    objects
        Write this CSV file with the box and size of each object, in place of the table.
    pixel_size
        Such as 0.65um, 2mm or 600dpi, for the sizes of objects; by default each file's own.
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
    from subwindow.collection.coco import CocoResults
    from subwindow.collection.counting import CountsTable
    from subwindow.collection.objects import ObjectsTable
    from subwindow.collection.pictures import PictureFolder
    from subwindow.collection.results import ImageResult
    from subwindow.collection.run import write_outputs
    from subwindow.collection.yolo import YoloLabels
    from subwindow.detector import Detector
    from subwindow.images.pixel_size import PixelSize
    from subwindow.report.pictures import detections_jpeg

    if coco_ids and not coco:
        raise ValueError("--coco-ids gives the ids for --coco; add --coco FILE")
    if pixel_size and not objects:
        raise ValueError("--pixel-size gives the scale for --objects; add --objects FILE")
    size = None if pixel_size is None else PixelSize.parse(pixel_size)
    detector, printer = Detector.load(model), BoxPrinter(json)
    outputs = [
        pictures and PictureFolder(pictures, partial(detections_jpeg, detector.classes)),
        yolo and YoloLabels(yolo, detector.classes, overwrite),
        coco and CocoResults(coco, detector.classes, coco_ids, overwrite),
        objects and ObjectsTable(objects, size, overwrite),
        counts and CountsTable(counts, detector.classes, overwrite),
    ]

    def show(result: ImageResult) -> None:
        if result.path is None or (found := result.found) is None:
            return
        if result.frames:
            printer.print_frames(result.path, result.frames)
        else:
            printer.print(result.path, found.xyxy, found.confidence, found.label)

    with connect(scheduler) as executor:
        is_complete = write_outputs(
            detector,
            paths,
            [output for output in outputs if output],
            min_confidence=min_confidence,
            fps=fps,
            executor=executor,
            sources=filter(None, [model, coco_ids]),
            show=show if json or not (counts or objects) else lambda result: None,
        )
    return 0 if is_complete else 1
