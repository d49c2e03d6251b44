"""The options of a recommender."""

from typing import Any

from graphembed.options.declaration import option
from graphembed.options.features import ItemFiles
from graphembed.options.reading import InteractionReading
from graphembed.options.training import RecipeOptions, Settings


class ItemOptions(ItemFiles, InteractionReading, RecipeOptions):
    common = ("output", "attributes", "dimensions", "seed")
    hidden = ("sample", "cbow")
    sequences: bool | None = option(
        "Train on each user's items in order, and not on pairs of user and item.",
        shown="if the log has times, and their order says what comes next",
        flags=("--sequences/--no-sequences",),
    )
    window_size: int = option("With sequences, the furthest context on each side.", default=Settings.window_size)
    loss: Any = "sampled-softmax"
    epochs: int | None = option(
        "Passes over the log, in each trial and in the last training.", shown="1 to 30, fewer for more data"
    )
    rate_exponent: float = 0.5
    temperature: float | None = option(shown="0.2 for sequences, or else by short trials")
