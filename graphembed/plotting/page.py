"""The map as one HTML file that needs no network."""

import html
from functools import cache
from importlib.resources import files
from string import Template

from graphembed.plotting.layout import Layout, shortened


def render(chart: Layout) -> str:
    from plotly.io.json import to_json_plotly
    from plotly.offline import get_plotlyjs

    captions = cache(_as_text)  # most keys share their groups

    def hover_text(at: int) -> str:
        key = [_as_text(chart.keys[at])] if chart.names and chart.names[at] else []
        return "<br>".join([_as_text(chart.caption(at)), *key, captions(", ".join(chart.groups[at]))])

    traces = [
        {
            "mode": "markers",
            "name": _as_text(name),
            "x": chart.places[points, 0].astype(float).round(4).tolist(),
            "y": chart.places[points, 1].astype(float).round(4).tolist(),
            "customdata": [chart.keys[at] for at in points.tolist()],
            "titles": [(chart.names and chart.names[at]) or "" for at in points.tolist()],
            "text": [hover_text(at) for at in points.tolist()],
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
