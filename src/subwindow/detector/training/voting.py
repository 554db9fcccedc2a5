"""Training the default method."""

import numpy as np

from subwindow.detector.layers import Weights
from subwindow.detector.method import Found
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.training.descent import (
    JITTERS_PER_STEP,
    VIEWS_PER_STEP,
    descend,
    head_descent,
    refiner_descent,
)
from subwindow.detector.training.discriminant import fit_classifiers
from subwindow.detector.training.initial import initial_head, initial_refiner
from subwindow.detector.training.jitter import make_jitters
from subwindow.detector.training.orientation import turn_rate
from subwindow.detector.training.out_of_fold import Folds
from subwindow.detector.training.partial import impute
from subwindow.detector.training.scale import fit_scale
from subwindow.detector.training.views import (
    View,
    describe_views,
    fit_projection,
    label_views,
    plan_views,
)
from subwindow.detector.voting import Voting
from subwindow.features import Extractor

VIEWS_PER_IMAGE, VIEWS_PER_BOX = 20, 3
USUAL_VIEWS = 900  # More are made only so that each of many images is seen a few times.
FEW_TIMES, MOST_VIEWS = 4, 4000  # That many take 1.7 GiB.
FEWEST_EPOCHS, MOST_EPOCHS = 2, 3  # Of the heads. Few views are shown more often.
JITTERS_PER_SHOWING = 4
FIRST_SHARE = 0.5  # Of the steps, for the heads that guess at missing labels.
HEAD_RATE, REFINER_RATE = 0.008, 0.01


def fit_voting(
    data: TrainingSet, extractor: Extractor, seed: int
) -> tuple[Voting, TrainingSet, list[Found]]:
    """The method, the data with its missing labels imputed, and the boxes in `data.checked`."""
    rng = np.random.default_rng(seed)
    scale = fit_scale(data, extractor)
    turns = turn_rate(data, extractor, rng)
    cells = np.array([scale.cell_in(each.size, extractor, scale.relative) for each in data.samples])
    plan = plan_views(data, cells, view_count(data), turns, rng)
    projection = fit_projection(data, plan, extractor)
    levels = describe_views(data, plan, extractor, projection)
    showings = min(MOST_EPOCHS * len(plan), FEWEST_EPOCHS * max(len(plan), USUAL_VIEWS))
    refiners = fit_refiners(data, JITTERS_PER_SHOWING * showings, turns, seed)
    heads = [initial_head(extractor, projection, len(data.classes), rng) for _ in refiners]

    def taught(data: TrainingSet, share: float) -> Folds:
        views = label_views(data, plan, levels)
        fit_heads(data, views, heads, share * showings, seed)
        classifiers = fit_classifiers(data, views, seed)
        return Folds(extractor, scale, projection, heads, refiners, classifiers)

    if data.incomplete:
        data = impute(data, taught(data, FIRST_SHARE).guess(data, data.incomplete))
    folds = taught(data, 1)
    levels.clear()
    method, found = folds.complete(data)
    return method, data, found


def view_count(data: TrainingSet) -> int:
    """How many views to learn from. The time of training is in proportion."""
    images = len(data.samples)
    varied = min(VIEWS_PER_IMAGE * images + VIEWS_PER_BOX * len(data.objects), USUAL_VIEWS)
    return min(max(varied, FEW_TIMES * images), MOST_VIEWS)


def fit_heads(
    data: TrainingSet, views: list[View], heads: list[Weights], showings: float, seed: int
) -> None:
    """Teach each fold's head, in place, from all views but those of that fold's images."""
    steps = int(np.ceil(showings / VIEWS_PER_STEP))
    descents = []
    for fold, weights in enumerate(heads):
        rng = np.random.default_rng([seed, fold])
        seen = [views[i] for i in data.outside(fold, [view.image for view in views])]
        descents.append(head_descent(weights, seen, data.class_weights, steps, HEAD_RATE, rng))
    descend(descents, "Learning to find")


def fit_refiners(data: TrainingSet, count: int, turns: float, seed: int) -> list[Weights]:
    """For each fold, a refiner that has seen no close-up of that fold's images."""
    jitters = make_jitters(data, count, turns, seed)
    steps = int(np.ceil(count / JITTERS_PER_STEP))
    descents = []
    for fold in range(data.fold_count):
        rng = np.random.default_rng([seed, fold])
        weights = initial_refiner(len(data.classes), rng)
        seen = data.outside(fold, jitters.image)
        descents.append(refiner_descent(weights, jitters, seen, steps, REFINER_RATE, rng))
    return descend(descents, "Learning edges")
