"""The options of a recommender."""

from typing import Any

from graphembed.options.reading import InteractionReading
from graphembed.options.training import Epochs, RecipeOptions
from walks.support.options import Options, option

EPOCHS = Epochs(16e6, 15, 40)


class ItemFiles(Options):
    """What the first run and an update both take, beside the log."""

    attributes: Any = option("Items with their genres, brands or tags.", metavar="FILE", names_file=True)


class ItemOptions(ItemFiles, InteractionReading, RecipeOptions):
    common = ("output", "attributes", "dimensions", "seed")
    hidden = ("window_size", "sample", "cbow")
    loss: Any = "sampled-softmax"
    epochs: int | None = option(shown=EPOCHS)
    rate_exponent: float = 0.5
    temperature: float | None = option(shown="by short trials")
