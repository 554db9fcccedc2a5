"""`subwindow eval`: a model's figures on labelled images."""

from json import dumps
from pathlib import Path

from subwindow.cli.options import Flag
from subwindow.datasets import Unlabelled, read_dataset


def evaluate(
    model: Path,
    data: Path,
    /,
    *,
    split: str | None = None,
    images: Path | None = None,
    unlabelled: Unlabelled | None = None,
    min_confidence: float | None = None,
    include_training: Flag = False,
    report: Path | None = None,
    json: Flag = False,
) -> None:
    """Score a model on labelled images: average precision, count error and false alarms.

    ```
    subwindow eval model.safetensors labelled/test
    subwindow eval model.safetensors data.yaml --split val --report report.html
    ```

    Parameters
    ----------
    model
        A file written by `subwindow train`.
    data
        Labelled images: a folder, annotation file or ZIP in any format that `train` takes.
    split
        The split to read, or `all`. By default test, or else val.
    images
        The folder of the images, when they are not with their annotations.
    unlabelled
        Whether to skip images that have no labels, or take them as empty.
    min_confidence
        The threshold for counts and errors. By default the model's own for each class.
    include_training
        Also score the images that the model learned from.
    report
        Write an HTML page of curves, errors and evidence to this file.
    json
        Print the figures as one line of JSON.
    """
    from subwindow.detector import Detector
    from subwindow.evaluation import run
    from subwindow.report.page import check_report_path, write_report
    from subwindow.report.summary import summary_record, summary_text

    detector = Detector.load(model)
    dataset = read_dataset(data, split=split, images=images, unlabelled=unlabelled, held_out=True)
    if report:
        check_report_path(report, [model, *dataset.sources])
    evaluation = run.evaluate(detector, dataset, min_confidence, include_training=include_training)
    print(dumps(summary_record(evaluation)) if json else summary_text(evaluation), flush=True)
    if report:
        write_report(report, evaluation, detector, f"{model.name} on {data}")
