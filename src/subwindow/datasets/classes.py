"""A dataset's classes: one spelling each, in the order that it declares them."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from subwindow.datasets.annotations import Annotation
from subwindow.datasets.fields import normalised
from subwindow.datasets.remarks import Remarks
from subwindow.datasets.samples import Sample

log = logging.getLogger(__name__)


def unify_spellings(annotations: Collection[Annotation], remarks: Remarks) -> None:
    """Give names that differ only in Unicode form, as keyboards make them, their commonest one."""
    counts = Counter(box.label for each in annotations for box in each.boxes)
    usual: dict[str, str] = {}
    for name in sorted(counts, key=lambda name: (-counts[name], name != normalised(name))):
        usual.setdefault(normalised(name), name)
    renamed = {name: to for name in counts if (to := usual[normalised(name)]) != name}
    for name, spelling in renamed.items():
        example = f"{name!a} for {spelling!a}"
        remarks.count("Boxes whose class is typed in another Unicode form", example, counts[name])
    for each in annotations if renamed else ():
        each.boxes = [box._replace(label=renamed.get(box.label, box.label)) for box in each.boxes]


def find_classes(samples: Sequence[Sample], annotations: Sequence[Annotation]) -> tuple[str, ...]:
    """The names that have a box that is not ignored. Those that may be one class are named."""
    present = {name for sample in samples for name in sample.label[~sample.ignored].tolist()}
    lists = {id(each.declared): each.declared for each in annotations}.values()
    ordered = dict.fromkeys([*(name for names in lists for name in names), *sorted(present)])
    classes = tuple(name for name in ordered if name in present)

    spellings = defaultdict(list)
    for name in classes:
        spellings[normalised(name).casefold()].append(repr(name))
    for names in spellings.values():
        if len(names) > 1:
            log.warning(
                f"{' and '.join(names)} differ only in letter case, but are separate classes"
            )
    return classes
