"""The map as one HTML file that needs no network."""

import html
from functools import cache
from importlib.resources import files
from string import Template

from graphembed.plotting.layout import Map, shortened


def render(chart: Map) -> str:
    from plotly.io.json import to_json_plotly
    from plotly.offline import get_plotlyjs

    captions = cache(_as_text)  # most keys share their groups
    traces = [
        {
            "mode": "markers",
            "name": _as_text(name),
            "x": chart.places[points, 0].astype(float).round(4).tolist(),
            "y": chart.places[points, 1].astype(float).round(4).tolist(),
            "customdata": [chart.keys[at] for at in points.tolist()],
            "text": [
                f"{_as_text(chart.keys[at])}<br>{captions(', '.join(chart.groups[at]))}" for at in points.tolist()
            ],
            "hoverinfo": "text",
            "marker": {"color": colour, "size": chart.dot_size, "opacity": 0.85},
        }
        for name, colour, points in chart.layers()
    ]
    return Template((files(__package__) / "page.html").read_text("utf-8")).substitute(
        title=html.escape(chart.title or "graphembed"),
        notice=html.escape(chart.notice),
        plotly=get_plotlyjs(),
        # Plotly's encoder escapes what could end a script element.
        data=to_json_plotly({"traces": traces, "found": [chart.keys[at] for at in chart.found]}),
    )


def _as_text(text: str) -> str:
    """Plotly reads tags and entities in any text that it draws."""
    return html.escape(shortened(text), quote=False)
