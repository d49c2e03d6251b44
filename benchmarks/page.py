"""Writing a suite's tables into the performance page, and drawing the README's chart from that page."""

import re

PAGE, CHART = "performance.md", "speed.svg"
CHARTED = "Training on the same walks"


def section(suite):
    return re.compile(rf"(?<=<!-- {suite} -->\n).*?(?=<!-- end -->)", re.S)


def write_tables(folder, suite, text):
    """Replace what stands between the suite's two marks. The method, around them, is written by hand."""
    page = (folder / PAGE).read_text(encoding="utf-8")
    (folder / PAGE).write_text(section(suite).sub(lambda _: f"{text}\n", page, count=1), encoding="utf-8")


def read_table(folder, title):
    """The rows of the table with this title, as dictionaries."""
    table = (folder / PAGE).read_text(encoding="utf-8").split(f"**{title}**\n\n")[1].split("\n\n")[0]
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def draw_chart(folder):
    import matplotlib as mpl
    from matplotlib.figure import Figure

    rows, figure = read_table(folder, CHARTED)[::-1], Figure((7, 3.2), layout="constrained")
    axes = figure.subplots()
    for shift, column, label, colour in (
        (0.2, "times as fast", "graphembed", "#1f5fa8"),
        (-0.2, "times as fast, every pair", "with --pair-share 1", "#a9c4e3"),
    ):
        places, ratios = [place + shift for place in range(len(rows))], [float(row[column]) for row in rows]
        axes.bar_label(axes.barh(places, ratios, 0.38, color=colour, label=label), fmt="%.0f", padding=3, fontsize=8)
    axes.set_yticks(range(len(rows)), [row["graph"] for row in rows])
    axes.set_xlabel("Times gensim's training speed, on the same walks")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper right")
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": CHART}):
        figure.savefig(folder / CHART, metadata={"Date": None, "Creator": None})
