"""Word analogies and word similarity."""

import csv
import math
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from graphembed.evaluation.common import Scores
from graphembed.models.embedding import Embedding
from graphembed.models.loading import as_model
from graphembed.options.evaluation import (
    VOCABULARY,
)
from graphembed.ranking.search import top_k, units
from graphembed.tables.streams import Source, input_name, numbered_lines
from walks.support.errors import InputError, check_count

Lines = list[tuple[int, str]]


def evaluate_words(model: Any, *files: Source, vocabulary: int = VOCABULARY, encoding: str | None = None) -> Scores:
    """Score each file of analogies or of rated word pairs, whichever it holds. Case is ignored.

    Analogies are asked and answered among the `vocabulary` commonest words. `"files"` has each file's details.
    `"analogy"` and `"questions"` are those of the first file of analogies; a file of pairs is listed under its name.
    `encoding` is that of another tool's vectors.
    """
    check_count("vocabulary", vocabulary, 4, 2**31 - 1)
    if not files:
        raise InputError("name at least one file of analogies or of rated word pairs")
    model = as_model(model, encoding)
    row_of = _spellings(model)
    result: Scores = {}
    details: Scores = {}
    for path in files:
        lines = [(number, line) for number, line in numbered_lines(path) if not line.startswith("#")]
        if not lines:
            raise InputError(f"{input_name(path)} holds no questions")
        name = Path(path).name.split(".")[0]
        while name in {*details, "analogy", "questions", "files"}:
            name += "_"
        if lines[0][1].startswith(":") or (len(lines[-1][1].split()) == 4 and _rated_pair(lines[-1][1]) is None):
            details[name] = scores = _analogies(model, row_of, vocabulary, _read_analogies(path, lines))
            result = {"questions": scores["questions"], "analogy": scores["analogy"]} | result
        else:
            details[name] = scores = _similarities(model, row_of, _read_pairs(path, lines))
            result |= {name: scores["spearman"], f"{name}_pairs": scores["pairs"]}
    if not any(scores["covered"] for scores in details.values()):
        raise InputError(f"no question has all its words in the model, which has words like {model.keys[0]!r}")
    return result | {"files": details}


def _spellings(model: Embedding) -> dict[str, int]:
    """The row of each word's commonest spelling, commonest words first. A file without counts is in that order."""
    order = np.arange(len(model)) if model.counts is None else np.argsort(-model.counts, kind="stable")
    words = model.keys.to_arrow().to_pylist()
    row_of: dict[str, int] = {}
    for row in (order if model.trained is None else order[model.trained[order]]).tolist():
        row_of.setdefault(words[row].lower(), row)
    return row_of


def _read_analogies(path: Source, lines: Lines) -> dict[str, list[list[str]]]:
    sections: dict[str, list[list[str]]] = {}
    section = "questions"
    for number, line in lines:
        words = line.lower().split()
        if line.startswith(":"):
            section = line[1:].strip()
        elif len(words) == 4:
            sections.setdefault(section, []).append(words)
        else:
            raise InputError(f"{input_name(path)}, line {number}: an analogy has four words, not {len(words)}")
    if not sections:
        raise InputError(f"{input_name(path)} holds no questions")
    return sections


def _rated_pair(line: str) -> tuple[str, str, float] | None:
    separator = "\t" if "\t" in line else "," if "," in line else " "
    try:
        first, second, rating = filter(None, next(csv.reader([line.lower()], delimiter=separator)))
        return (first.strip(), second.strip(), float(rating)) if math.isfinite(float(rating)) else None
    except (ValueError, csv.Error):
        return None


def _read_pairs(path: Source, lines: Lines) -> list[tuple[str, str, float]]:
    pairs = []
    for at, (number, line) in enumerate(lines):
        pair = _rated_pair(line)
        if pair:
            pairs.append(pair)
        elif at > 0 or len(lines) == 1:  # the first line may be a header
            raise InputError(f"{input_name(path)}, line {number}: expected two words and a rating, not {line[:60]!r}")
    return pairs


def _analogies(model: Embedding, row_of: dict[str, int], size: int, sections: dict[str, list[list[str]]]) -> Scores:
    place_of = dict(zip(row_of, range(size), strict=False))
    table = units(model.vectors[[row_of[word] for word in place_of]])
    places = np.array([[place_of.get(word, -1) for word in words] for asked in sections.values() for words in asked])
    section_of = np.repeat(np.arange(len(sections)), [len(asked) for asked in sections.values()])
    covered = places.min(axis=1) >= 0
    a, b, c, answer = places[covered].T
    given = 3 * np.arange(len(answer) + 1), places[covered, :3].ravel()
    right = np.zeros_like(covered)
    nearest = np.zeros_like(covered)
    right[covered] = top_k(table[b] + table[c] - table[a], table, 1, excluded=given)[0][:, 0] == answer
    nearest[covered] = top_k(table[c], table, 1, excluded=given)[0][:, 0] == answer

    def scores(these: np.ndarray) -> Scores:
        asked = these & covered
        return {
            "analogy": float(right[asked].mean()) if asked.any() else None,
            "baseline": {"name": "nearest word", "analogy": float(nearest[asked].mean()) if asked.any() else None},
            "questions": int(asked.sum()),
            "covered": float(covered[these].mean()),
        }

    return scores(section_of >= 0) | {"sections": {name: scores(section_of == at) for at, name in enumerate(sections)}}


def _similarities(model: Embedding, row_of: dict[str, int], pairs: list[tuple[str, str, float]]) -> Scores:
    vectors = {word: model.vectors[row_of[word]] for pair in pairs for word in pair[:2] if word in row_of}
    unseen = list({word for pair in pairs for word in pair[:2]} - vectors.keys())
    if model.settings.get("subwords") and unseen:
        spelt = model.vectors_for(unseen)
        vectors |= {word: vector for word, vector in zip(unseen, spelt.vectors, strict=True) if vector.any()}
    known = [pair for pair in pairs if pair[0] in vectors and pair[1] in vectors]
    ends = np.reshape([(vectors[one], vectors[other]) for one, other, _ in known], (-1, 2, model.dimensions))
    first = units(ends[:, 0])
    second = units(ends[:, 1])
    ratings = [rating for _, _, rating in known]
    spelling = [len({*one} & {*other}) / (len({*one, *other}) or 1) for one, other, _ in known]
    return {
        "spearman": _spearman((first * second).sum(axis=1).tolist(), ratings),
        "baseline": {"name": "shared letters", "spearman": _spearman(spelling, ratings)},
        "pairs": len(known),
        "covered": len(known) / len(pairs),
    }


def _spearman(guesses: list[float], ratings: list[float]) -> float | None:
    return float(spearmanr(guesses, ratings).statistic) if min(len(set(guesses)), len(set(ratings))) > 1 else None
