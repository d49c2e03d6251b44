"""A two-dimensional map of a model, as a page or a picture."""

from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from walks.support.errors import InputError, check_count

if TYPE_CHECKING:
    from graphembed.plotting.layout import Map
    from graphembed.tables.streams import Source

COLORS = ("label", "kind", "region", "cluster")
CLUSTERS = 8
# For each projection: the points shown by default, and at most.
POINTS = {"tsne": (5_000, 50_000), "pca": (100_000, 500_000)}
PICTURES = (".png", ".svg", ".pdf")
PALETTE = (  # Matplotlib's tab20 without its greys, dark shades first
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#bcbd22", "#17becf"),
    *("#aec7e8", "#ffbb78", "#98df8a", "#ff9896", "#c5b0d5", "#c49c94", "#f7b6d2", "#dbdb8d", "#9edae5"),
)


def plot(
    model: Any,
    output: "Source",
    *,
    labels: Any = None,
    color: str | None = None,
    clusters: int = CLUSTERS,
    kind: str | None = None,
    find: Iterable[Hashable] = (),
    projection: str = "tsne",
    max_points: int | None = None,
    title: str = "",
    seed: int = 0,
    verbose: bool = False,
) -> "Map":
    """Write a map of the trained keys to a page (.html) or a picture (.png, .svg, .pdf), and return its points.

    Colours follow `labels` if given, or else kinds, regions or k-means clusters. A model with more than `max_points`
    keys is sampled. The keys in `find` are always shown, and named.
    """
    from graphembed.evaluation.common import as_model
    from graphembed.formats.output import check_path, replacing
    from graphembed.plotting import layout, page, picture
    from walks.support.console import Console
    from walks.support.extras import require

    if (suffix := Path(output).suffix.lower()) not in (".html", *PICTURES):
        raise InputError(f"cannot tell the format of {output}: end its name with one of .html {' '.join(PICTURES)}")
    for name, value, known in (("projection", projection, POINTS), ("color", color or COLORS[0], COLORS)):
        if value not in known:
            raise InputError(f"{name} must be one of {', '.join(known)}, not {value!r}")
    usual, most = POINTS[projection]
    max_points = usual if max_points is None else max_points
    check_count(f"max_points for {projection}", max_points, 2, most)
    check_count("clusters", clusters, 1, len(PALETTE))
    check_count("seed", seed, 0, 2**32 - 1)
    check_path(output, [model, labels])
    require(*(("plotly", "plot") if suffix == ".html" else ("matplotlib", "plot")))

    model = as_model(model)
    found = [model.keys.row_of_text(str(key), kind) for key in ([find] if isinstance(find, str) else find)]
    rows, notice = layout.sample(model, kind, found, max_points, seed)
    groups = layout.groups(model, rows, labels, color, clusters, seed)
    Console(verbose).say(notice)
    places = layout.project(model.vectors[rows], projection, seed)
    names = model.keys.take(rows).names().to_pylist()
    counts = None if model.counts is None else model.counts[rows]
    chart = layout.Map(names, places, groups, rows.searchsorted(found).tolist(), title, notice, counts)
    with replacing(output) as temporary:
        if suffix == ".html":
            temporary.write_text(page.render(chart), encoding="utf-8")
        else:
            picture.draw(chart).savefig(temporary, format=suffix[1:], bbox_inches="tight")
    return chart
