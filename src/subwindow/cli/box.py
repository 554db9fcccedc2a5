"""`subwindow box`: boxes from heatmaps and score maps."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from subwindow._util.files import refuse_overwrite
from subwindow.cli.options import Flag, numbers
from subwindow.cli.output import BoxPrinter

if TYPE_CHECKING:
    from subwindow.heatmaps.batch import Labels, MapResult

log = logging.getLogger(__name__)


def box(
    maps: list[Path],
    /,
    *,
    k: Annotated[int, Parameter(name="-k")] = 10,
    channels: str | None = None,
    image: Path | None = None,
    image_size: str | None = None,
    crop: str | None = None,
    baseline: str | None = None,
    fit_baseline: Path | None = None,
    labels: Path | None = None,
    size: str | None = None,
    min_size: str | None = None,
    max_size: str | None = None,
    aspect: str | None = None,
    area: str | None = None,
    overlay: Annotated[Path | None, Parameter(alias="-o")] = None,
    volume: Flag = False,
    json: Flag = False,
) -> int:
    """Find a box for each blob of a heatmap, or the best boxes of a signed map.

    ```
    subwindow box anomaly.tif -k 3 --json
    subwindow box cam.npy --image photo.jpg --crop 0.875 --overlay boxes.png
    subwindow box parts.npy --fit-baseline good-parts/
    subwindow box cams/*.npy --image photos/ --fit-baseline examples/ --labels labelled/
    subwindow box saliency.png -k 1 --size 200x200
    subwindow box saliency.png -k 1 --aspect 16:9
    subwindow box scan.tif --volume -k 1
    ```

    Parameters
    ----------
    maps
        Maps as .npy or TIFF (stacks too), greyscale PNG, or CSV.
    k
        The most boxes to give for a map.
    channels
        The band that is the map, counted from 1, or max, mean or min to flatten a stack.
    image
        The photograph that the map describes, or a folder with one of each map's name. Boxes
        and limits are then in its pixels.
    image_size
        WIDTH,HEIGHT: the photograph's size, in place of the photograph.
    crop
        What the network saw: a central square as a share of the shorter side, or X0,Y0,X1,Y1.
    baseline
        Subtracted from every value: a number, or a share of each map's range such as 10%. By
        default it is chosen for each map, and 0 if signed.
    fit_baseline
        Learn the baseline from the maps in this file or folder. Without labels, they show nothing.
    labels
        The true boxes of the photographs that those maps are named after, in any format.
    size
        WIDTH,HEIGHT of every box.
    min_size
        WIDTH,HEIGHT of the smallest box allowed.
    max_size
        WIDTH,HEIGHT of the largest box allowed.
    aspect
        Width / height: one shape to the nearest pixel, as 16:9 or 1.5, or the limits LOW,HIGH.
    area
        LOW,HIGH limits on the area.
    overlay
        Draw the one map and its boxes, over the photograph if given, in this image file.
    volume
        Take each file as one volume, and find cuboids. Sizes are then WIDTH,HEIGHT,DEPTH.
    json
        Print a line of JSON for each map, not a table.
    """
    from subwindow.heatmaps.batch import baseline_from_files, boxes_in_files
    from subwindow.heatmaps.boxes import level_or_share

    limits = {
        "size": size,
        "min_size": min_size,
        "max_size": max_size,
        "aspect": aspect,
        "area": area,
    }
    given = {"image_size": image_size, "crop": crop, **limits}
    options: dict[str, Any] = {name: numbers(name, text) for name, text in given.items()}
    level_and_share = (None, None) if baseline is None else level_or_share(baseline)
    if volume:
        from subwindow.cli.volume import print_cuboids

        others = {
            "image": image,
            "overlay": overlay,
            "fit_baseline": fit_baseline,
            "labels": labels,
        }
        return print_cuboids(maps, channels, k, level_and_share, json, **others, **options)
    if overlay:
        refuse_overwrite(overlay, [path for path in (*maps, image, fit_baseline) if path])
        if len(maps) > 1:
            raise ValueError(f"--overlay draws one map, but got {len(maps)}")
    if fit_baseline:
        if baseline is not None:
            raise ValueError("give --baseline or --fit-baseline, but not both")
        baseline = str(
            baseline_from_files(fit_baseline, channels, _labels(labels), options["crop"])
        )
    elif labels:
        raise ValueError("--labels are those of the maps of --fit-baseline, which is not given")

    printer, status = BoxPrinter(json), 0
    for result in boxes_in_files(
        maps, channels, image, for_overlay=bool(overlay), k=k, baseline=baseline, **options
    ):
        if result is None:
            status = 1
            continue
        _print(result, printer, json)
        if overlay:
            from subwindow.report.overlay import draw_overlay
            from subwindow.report.pictures import save_picture

            photograph, extent, seen = result.photograph, options["image_size"], options["crop"]
            refuse_overwrite(overlay, [photograph] if photograph else [])
            save_picture(
                draw_overlay(result.values, result.boxes, photograph, extent, seen), overlay
            )
    return status


def _labels(path: Path | None) -> "Labels | None":
    if path is None:
        return None
    from subwindow.datasets import read_dataset

    samples = read_dataset(path, split="all", unlabelled="skip").samples
    return {sample.path: (sample.size, sample.xyxy) for sample in samples}


def _print(result: "MapResult", printer: BoxPrinter, as_json: bool) -> None:
    found = result.boxes
    if found and not as_json:
        log.info(f"{result.name}: baseline {found.baseline:g}")
    boxes, scores = [match.box for match in found], [match.score for match in found]
    extra = {"baseline": found.baseline} | ({} if result.place is None else {"index": result.place})
    printer.print(result.path if as_json else result.name, boxes, scores, None, **extra)
