"""`subwindow box`: boxes from heatmaps and score maps."""

import logging
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from subwindow._util.files import refuse_overwrite
from subwindow.cli.options import Flag
from subwindow.cli.output import BoxPrinter

log = logging.getLogger(__name__)


def box(
    maps: list[Path],
    /,
    *,
    k: Annotated[int, Parameter(name="-k")] = 10,
    image: Path | None = None,
    image_size: str | None = None,
    crop: str | None = None,
    baseline: float | None = None,
    min_size: str | None = None,
    max_size: str | None = None,
    aspect: str | None = None,
    area: str | None = None,
    overlay: Annotated[Path | None, Parameter(alias="-o")] = None,
    json: Flag = False,
) -> int:
    """Find a box for each blob of a heatmap, or the best boxes of a signed map.

    ```
    subwindow box anomaly.tif -k 3 --json
    subwindow box cam.npy --image photo.jpg --crop 0.875 --overlay boxes.png
    subwindow box saliency.png -k 1 --min-size 200,200 --max-size 200,200
    ```

    Parameters
    ----------
    maps
        Maps as .npy (also a stack), greyscale PNG or TIFF, or CSV.
    k
        The most boxes to give for a map.
    image
        The photograph that the map describes. Boxes and limits are then in its pixels.
    image_size
        WIDTH,HEIGHT: the photograph's size, in place of the photograph.
    crop
        What the network saw: a central square as a share of the shorter side, or X0,Y0,X1,Y1.
    baseline
        Subtracted from every value. By default a little above the background, or 0 if signed.
    min_size
        WIDTH,HEIGHT of the smallest box allowed.
    max_size
        WIDTH,HEIGHT of the largest box allowed.
    aspect
        LOW,HIGH limits on width / height.
    area
        LOW,HIGH limits on the area.
    overlay
        Draw the one map and its boxes, over the photograph if given, in this image file.
    json
        Print a line of JSON for each map, not a table.
    """
    from subwindow.heatmaps import heatmap_boxes
    from subwindow.heatmaps.reading import read_maps

    pairs = {"min_size": min_size, "max_size": max_size, "aspect": aspect, "area": area}
    given = {"image_size": image_size, "crop": crop, **pairs}
    options: dict[str, Any] = {name: _numbers(name, text) for name, text in given.items()}
    if image:
        from subwindow import images

        options["image_size"] = images.image_size(image)
    if overlay:
        refuse_overwrite(overlay, [*maps, image] if image else maps)
        if len(maps) > 1:
            raise ValueError(f"--overlay draws one map, but got {len(maps)}")

    printer = BoxPrinter(json)

    def show(path: Path, values: Any, index: int | None) -> None:
        name = path if index is None else f"{path}[{index}]"
        try:
            found: Any = heatmap_boxes(values, k, baseline=baseline, **options)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from error
        if found and not json:
            log.info(f"{name}: baseline {found.baseline:g}")
        boxes, scores = [match.box for match in found], [match.score for match in found]
        extra = {"baseline": found.baseline} | ({} if index is None else {"index": index})
        printer.print(path if json else name, boxes, scores, None, **extra)
        if overlay:
            from subwindow.report.overlay import draw_overlay
            from subwindow.report.pictures import save_picture

            size, seen = options["image_size"], options["crop"]
            save_picture(draw_overlay(values, found, image, size, seen), overlay)

    status = 0
    for path in maps:
        try:
            stack = read_maps(path)
            if overlay and len(stack) > 1:
                raise ValueError(f"--overlay draws one map, but {path} holds {len(stack)}")
            for index, values in stack.items():
                show(path, values, index)
        except ValueError as error:
            log.error(f"error: {error}")
            status = 1
    return status


def _numbers(name: str, text: str | None) -> tuple[float, ...] | None:
    if text is None:
        return None
    try:
        return tuple(map(float, text.replace("x", ",").split(",")))
    except ValueError:
        option = f"--{name.replace('_', '-')}"
        raise ValueError(f"{option} takes numbers with commas between, but got {text!r}") from None
