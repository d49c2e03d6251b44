"""Choosing the temperature of the sampled softmax, by short trials on a held-out part."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from graphembed.engine.choices import remembered
from graphembed.models.embedding import as_type
from graphembed.models.ranking_model import task_of
from graphembed.models.recommender import Recommender
from graphembed.options.items import ItemOptions
from graphembed.options.training import Epochs
from graphembed.ranking.ranker import VECTORS, Fit, Ranker
from graphembed.recipes.check.examples import Fold, Observed
from graphembed.recipes.check.metrics import CUTOFF, Quality, lead_in_errors
from graphembed.recipes.items.training import item_vectors, train_items
from graphembed.recipes.run import Run
from graphembed.signals.cosines import UserCosines
from graphembed.signals.popularity import Popularity
from walks.support.keys import Keys

GRID, FIRST = (0.05, 0.08, 0.12, 0.19, 0.3, 0.48, 0.75), 2
EPOCHS, USERS = Epochs(1.2e6, 2, 12), 4000  # of one trial
SHARE = 0.4  # of the epochs of a whole training, at most
GAIN, SURE = 0.005, 1  # the share that a step along the grid must gain, and the standard errors that all must


def chosen_temperature(run: Run[ItemOptions], keys: Keys, whole: Observed, fold: Fold) -> float:
    links = fold.kept.links
    assert links is not None and whole.links is not None
    epochs = min(max(int(SHARE * run.settings.epochs), 1), EPOCHS.over(links.nnz))

    def score(temperature: float) -> np.ndarray:
        brief = replace(run.settings, temperature=temperature, epochs=epochs, checkpoint=None, verbose=False)
        vectors = item_vectors(train_items(keys, fold.kept, brief), links)
        ranker = Ranker({VECTORS: Fit({"own": 1 / temperature, "popularity": 0.6})})
        signals = UserCosines(), Popularity()
        task = task_of(as_type(vectors, Recommender, **fold.kept._asdict(), signals=signals, ranker=ranker))
        examples = next(fold.examples(task))
        examples = examples.take(np.arange(min(len(examples.owners), USERS)))
        offers = task.top(replace(examples.queries, question=VECTORS), CUTOFF)[0]
        return Quality.of_offers(offers, examples.relevant).overall

    identity = [whole.links.indptr, whole.links.indices, whole.links.data]
    as_given = run.options.part(type(run.settings))  # as release 0.2.0 recorded them
    temperature = remembered(as_given, "temperature", identity, lambda: _line_search(GRID, FIRST, score))
    run.console.say(f"Trials chose the temperature {temperature}")
    return temperature


def _line_search(grid: Sequence[float], first: int, score: Callable[[float], np.ndarray]) -> float:
    """The value reached from `grid[first]` by steps, upwards first, that each gain. `score` gives each user's."""
    best = first
    at_first = highest = score(grid[first])
    for step in (1, -1):
        while 0 <= best + step < len(grid):
            found = score(grid[best + step])
            if found.sum() <= highest.sum() * (1 + GAIN):
                break
            best += step
            highest = found
        if best != first:
            break
    is_sure = lead_in_errors(highest, at_first, np.arange(len(highest))) > SURE
    return grid[best if is_sure else first]
