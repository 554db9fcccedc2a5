"""Training the default method."""

import numpy as np

from subwindow.detector.descriptors import Projection
from subwindow.detector.layers import Weights
from subwindow.detector.method import Found
from subwindow.detector.training.dataset import TrainingSet
from subwindow.detector.training.descent import (
    JITTERS_PER_STEP,
    VIEWS_PER_STEP,
    descend,
    head_learner,
    refiner_learner,
)
from subwindow.detector.training.initial import initial_head, initial_refiner
from subwindow.detector.training.jitter import make_jitters
from subwindow.detector.training.orientation import turn_rate
from subwindow.detector.training.out_of_fold import complete
from subwindow.detector.training.scale import fit_scale
from subwindow.detector.training.views import View, fit_projection, make_views, plan_views
from subwindow.detector.voting import Voting
from subwindow.features import Extractor

VIEWS_PER_IMAGE, VIEWS_PER_BOX = 20, 3
USUAL_VIEWS = 900  # More are made only so that each of many images is seen a few times.
FEW_TIMES, MOST_VIEWS = 4, 4000  # That many take 1.7 GiB.
JITTERS_PER_VIEW = 10
HEAD_EPOCHS, REFINER_EPOCHS = 3.0, 1.0
HEAD_RATE, REFINER_RATE = 0.008, 0.01


def fit_voting(data: TrainingSet, extractor: Extractor, seed: int) -> tuple[Voting, list[Found]]:
    """The method, and its boxes in each of `data.checked`."""
    rng = np.random.default_rng(seed)
    scale = fit_scale(data, extractor)
    turns = turn_rate(data, extractor, rng)
    cells = np.array([scale.cell_in(each.size, extractor, scale.relative) for each in data.samples])
    plan = plan_views(data, cells, view_count(data), turns, rng)
    projection = fit_projection(data, plan, extractor)
    heads = fit_heads(
        data, make_views(data, plan, extractor, projection), extractor, projection, seed
    )
    refiners = fit_refiners(data, JITTERS_PER_VIEW * len(plan), turns, seed)
    return complete(data, extractor, scale, projection, heads, refiners)


def view_count(data: TrainingSet) -> int:
    """How many views to learn from. The time of training is in proportion."""
    images = len(data.samples)
    varied = min(VIEWS_PER_IMAGE * images + VIEWS_PER_BOX * len(data.objects), USUAL_VIEWS)
    return min(max(varied, FEW_TIMES * images), MOST_VIEWS)


def fit_heads(
    data: TrainingSet, views: list[View], extractor: Extractor, projection: Projection, seed: int
) -> list[Weights]:
    """For each fold, a head that has seen no view of that fold's images."""
    steps = int(np.ceil(HEAD_EPOCHS * len(views) / VIEWS_PER_STEP))
    # The views are drawn halfway to equality already.
    class_weights = np.power(data.counts, -0.25, dtype=np.float64)
    learners = []
    for fold in range(data.fold_count):
        rng = np.random.default_rng([seed, fold])
        weights = initial_head(extractor, projection, len(data.classes), rng)
        seen = [views[i] for i in data.outside(fold, [view.image for view in views])]
        learners.append(head_learner(weights, seen, class_weights, steps, HEAD_RATE, rng))
    return descend(learners, "Learning to find")


def fit_refiners(data: TrainingSet, count: int, turns: float, seed: int) -> list[Weights]:
    """For each fold, a refiner that has seen no close-up of that fold's images."""
    jitters = make_jitters(data, count, turns, seed)
    steps = int(np.ceil(REFINER_EPOCHS * count / JITTERS_PER_STEP))
    learners = []
    for fold in range(data.fold_count):
        rng = np.random.default_rng([seed, fold])
        weights = initial_refiner(len(data.classes), rng)
        seen = data.outside(fold, jitters.image)
        learners.append(refiner_learner(weights, jitters, seen, steps, REFINER_RATE, rng))
    return descend(learners, "Learning edges")
