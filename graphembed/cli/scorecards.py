"""Scores as tables for people. `--json` gives the same numbers to programs."""

from collections.abc import Sequence
from typing import Any

Scores = dict[str, Any]
EDGE_COUNTS = "{hidden:,} edges hidden, {kept:,} kept for training"


def nodes(scores: Scores) -> str:
    metrics = ("micro_f1", "macro_f1")
    spread = [["  spread (sd)", *(scores[f"{name}_sd"] for name in metrics)]] if scores["splits"] > 1 else []
    vectors, baseline = _beside_baseline(scores, metrics)
    return _table(["", "micro F1", "macro F1"], vectors, *spread, baseline) + _note(
        scores,
        "{nodes:,} nodes, {labels:,} labels, mean of {splits:,} splits",
        missing="{missing:,} labelled nodes have no vector and are left out",
    )


def links(scores: Scores) -> str:
    metrics = ("auc", "average_precision")
    operators = [_row(name, each, metrics) for name, each in scores["operators"].items()]
    pairs = _table(
        ["telling edges from non-edges", "AUC", "average precision"], *operators, _beside_baseline(scores, metrics)[1]
    )
    return f"{_ranking(scores, 'finding hidden links', 'popular')}\n\n{pairs}\n" + _note(
        scores,
        EDGE_COUNTS + "; lists for {nodes:,} nodes",
        missing="{missing:,} nodes have no vector and score 0",
        unscored="{unscored:,} later edges ({unscored_share:.0%}) are not scored, as they join a node that is new",
    )


def recs(scores: Scores) -> str:
    return _ranking(scores, "", "baseline") + _note(
        scores,
        "{users:,} users, {test_pairs:,} test pairs",
        new_item_pairs="{new_item_pairs:,} of them are with items that are new",
        missing="{missing:,} users got no offers and score 0",
        unscored="{unscored:,} more ({unscored_share:.0%} of the test) are not scored, as their users are new",
    )


def sessions(scores: Scores) -> str:
    return _ranking(scores, "", "baseline", hit_rate="hit rate", mrr="MRR") + _note(
        scores,
        "{sessions:,} sessions, {test_clicks:,} next clicks, {scored:,} scored",
        unscored="{unscored:,} ({unscored_share:.0%}) cannot be, as their item or all before it are new",
        repeats_left_out="{repeats_left_out:,} more repeat an earlier click, and count only with --repeats",
    )


def bookings(scores: Scores) -> str:
    rows = dict(_beside_baseline(scores, ["mean_rank"])) | {"random order": scores["random_rank"]}
    return _table(["", "mean rank"], *([name, f"{rank:.2f}"] for name, rank in rows.items())) + _note(
        scores,
        "{sessions:,} sessions, {clicks:,} clicks; rank 1 is best",
        missing="{missing:,} listings have no vector and count as zeros",
        left_out="{left_out:,} sessions left out for lack of vectors",
    )


def words(scores: Scores) -> str:
    tables = []
    for name, file in scores["files"].items():
        metric, title, count = (
            ("analogy", "accuracy", "questions") if "sections" in file else ("spearman", "Spearman", "pairs")
        )
        rows = [
            [part, each[metric], each["baseline"][metric], f"{each[count]:,}", f"{each['covered']:.0%}"]
            for part, each in [*file.get("sections", {}).items(), ("all", file)]
        ]
        tables.append(_table([name, title, file["baseline"]["name"], count, "covered"], *rows))
    return "\n\n".join(tables)


def tuning(report: Scores) -> str:
    from graphembed.evaluation.tuning import described

    metrics = [name for name in report["baseline"] if name != "name"]
    ranked = sorted(report["trials"], key=lambda trial: -trial["score"])
    search = [[described(trial), trial["score"], "yes" if trial["within_noise"] else "no"] for trial in ranked]
    finals = [
        _row(f"best: {described(report['best'])}", report, metrics),
        _row(f"start: {described(report['start'])}", report["start"], metrics),
        _beside_baseline(report, metrics)[1],
    ]
    if described(report["best"]) == described(report["start"]):
        verdict = "No setting beat the starting one."
    elif report["within_noise"]:
        verdict = "The best setting's lead over the starting one is within the noise."
    else:
        verdict = "The best setting's lead over the starting one is more than noise."
    header = ["search", report["metric"], "within noise of the best"]
    return f"{_table(header, *search)}\n\n{_table(['on data the search did not see', *metrics], *finals)}\n\n{verdict}"


def _ranking(scores: Scores, title: str, popular: str, **headings: str) -> str:
    headings = headings or {"recall": "recall", "ndcg": "NDCG"}
    metrics = list(headings)
    rows = [_row("recommendations", scores, metrics)]
    if "vectors" in scores:
        rows.append(_row("  from the vectors alone", scores["vectors"], metrics))
    rows += [_row(scores[name]["name"], scores[name], metrics) for name in ("counting", popular)]
    return _table([title, *(f"{heading}@{scores['k']}" for heading in headings.values())], *rows)


def _row(name: str, scores: Scores, metrics: Sequence[str]) -> list[Any]:
    return [name, *(scores[metric] for metric in metrics)]


def _beside_baseline(scores: Scores, metrics: Sequence[str], name: str = "vectors") -> list[list[Any]]:
    return [_row(name, scores, metrics), _row(scores["baseline"]["name"], scores["baseline"], metrics)]


def _note(scores: Scores, always: str, **when_counted: str) -> str:
    parts = [always, *(text for name, text in when_counted.items() if scores.get(name))]
    return "\n" + "; ".join(parts).format(**scores)


def _table(*rows: list[Any]) -> str:
    cells = [
        ["-" if cell is None else f"{cell:.4f}" if isinstance(cell, float) else cell for cell in row] for row in rows
    ]
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, rest, others)]) for name, *rest in cells)
