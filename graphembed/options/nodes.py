"""The options of node vectors."""

from graphembed.options.reading import GraphReading
from graphembed.options.training import FROM_DATA, RecipeOptions, Seeded
from walks.options import WalkOptions
from walks.support.options import option


class RandomWalkOptions(WalkOptions, GraphReading, Seeded):
    pass


class NodeOptions(GraphReading, WalkOptions, RecipeOptions):
    common = ("output", "dimensions", "directed", "seed")
    refine: bool = option("Smooth the vectors over the graph.", default=True, flags=("--refine/--no-refine",))
    num_walks: int | None = option(shown=f"about {WalkOptions.num_walks}")
    window_size: int | None = option(shown=FROM_DATA)
    epochs: int | None = option(shown="1, or more where walks meet dead ends")
