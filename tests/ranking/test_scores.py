"""The weighted sum of the signals' scores, and the sparse products behind the counts."""

import numpy as np
import pytest
import scipy.sparse as sp

from graphembed.ranking.queries import Histories, Queries
from graphembed.ranking.scores import Product, Scores
from graphembed.support.products import product
from graphembed.support.sparse import gathered, relative, rows_of, split_rows, strongest, without_faint


def sparse(shape, density, seed=0):
    rng = np.random.default_rng(seed)
    return sp.csr_array((rng.random(shape) < density) * rng.uniform(0.1, 1, shape), dtype=np.float32)


def random_scores(count, size):
    rng = np.random.default_rng(0)
    one, other, table, second = (rng.normal(size=(rows, 6)).astype(np.float32) for rows in (count, count, size, size))
    products = {"a": Product(one, table), "b": Product(other, table), "c": Product(one, second, rng.random(size, "f"))}
    counts = {
        "curved": sparse((count, size), 0.2, 1) - sparse((count, size), 0.1, 2),
        "flat": sparse((count, size), 0.1),
    }
    return Scores.of(products | {"bias": rng.random(size, "f")} | counts, sparse((count, size), 0.3, 3), {})


WEIGHTS = {"a": 1, "b": -0.5, "c": 0.7, "bias": 2, "curved": [[1, 0.1], [-0.5, 1]], "flat": 1.5}


def dense_scores(signals):
    (a, b, c), curved = signals.products.values(), signals.counts["curved"].toarray()
    scores = a.queries @ a.table.T - 0.5 * b.queries @ b.table.T + 0.7 * c.queries @ c.table.T * c.scale
    scores += np.sign(curved) * (np.log1p(abs(curved) / 0.1) - 0.5 * np.log1p(abs(curved)))
    return scores + 2 * signals.biases["bias"] + 1.5 * signals.counts["flat"].toarray()


@pytest.mark.parametrize("count", [1, 600])
@pytest.mark.parametrize("allowed", [slice(None), slice(130, 350, 2), slice(7, None, 40), slice(0)])
def test_the_top_is_that_of_the_whole_score(count, allowed, monkeypatch):
    monkeypatch.setattr("graphembed.ranking.search.TILE_ROWS", 64)
    signals, among = random_scores(count, 400), np.zeros(400, bool)
    among[allowed] = True
    expected = np.where(among & (signals.excluded.toarray() == 0), dense_scores(signals), -np.inf)
    rows, scores = signals.top(WEIGHTS, 9, among)
    assert np.allclose(scores, -np.sort(-expected)[:, :9], atol=1e-4)
    assert np.allclose(np.take_along_axis(expected, rows, 1)[rows >= 0], scores[rows >= 0], atol=1e-4)
    assert np.array_equal(rows < 0, np.isinf(scores))


def test_given_rows_get_the_same_score():
    signals, rows = random_scores(20, 50), np.random.default_rng(1).integers(50, size=(20, 7))
    assert np.allclose(signals.total(WEIGHTS, rows), np.take_along_axis(dense_scores(signals), rows, 1), atol=1e-4)


@pytest.mark.parametrize("density", [0.005, 0.5])
def test_entries_are_looked_up_line_by_line(density):
    matrix, columns = sparse((30, 200), density), np.random.default_rng(0).integers(200, size=(30, 90))
    assert np.array_equal(gathered(matrix, columns), np.take_along_axis(matrix.toarray(), columns, 1))


def test_a_hub_is_passed_over_only_where_it_would_make_a_query_slow():
    table = sp.csr_array(np.float32([[1] * 50, [2] + [0] * 49]))
    start = sp.csr_array(np.float32([[1, 1], [0, 1]]))
    assert product(start, table, 51).sum(axis=1).tolist() == [52, 2]
    assert product(start, table, 50).sum(axis=1).tolist() == [2, 2]
    assert start.nnz == 3


def test_split_rows_share_the_entries_and_end_with_the_last():
    matrix = sp.csr_array(np.float32([[1, 2, 3], [0, 0, 0], [0, 4, 0]]))
    split = split_rows(matrix, 2)
    assert split.toarray().tolist() == [[1, 0, 0], [0, 2, 3], [0, 0, 0], [0, 0, 0], [0, 0, 0], [0, 4, 0]]
    assert split.indices is matrix.indices


def test_only_the_strongest_entries_stay(monkeypatch):
    monkeypatch.setattr("graphembed.support.products.STEPS_AT_ONCE", 100)
    left, right = sparse((40, 30), 0.1), sparse((30, 60), 0.2, 1)
    whole = (left @ right).toarray()
    assert np.allclose(product(left, right, most=5).toarray(), whole * (whole >= np.sort(whole)[:, [-5]]))
    assert strongest(sp.csr_array(np.float32([[1, 2, 1, 1]])), 2).toarray().tolist() == [[0, 2, 0, 1]]


@pytest.mark.parametrize("seed", range(20))
def test_a_product_is_the_same_by_dense_sums_and_for_each_row_alone(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    left = rng.integers(-1, 3, (9, 30)) * (rng.random((9, 30)) < rng.random((9, 1)) ** 3)
    right = rng.integers(1, 4, (30, 5000)) * (rng.random((30, 5000)) < rng.choice([0.001, 0.2]))
    most, faintest = [(None, 0), (7, 0), (None, 0.25)][seed % 3]
    wanted = left @ right
    wanted[np.abs(wanted) < faintest * np.abs(wanted).max(axis=1, keepdims=True)] = 0
    for row in wanted if most else ():
        filled = np.flatnonzero(row)[::-1]
        row[filled[np.argsort(-row[filled], kind="stable")[most:]]] = 0
    left, right = sp.csr_array(left, dtype=np.float32), sp.csr_array(right, dtype=np.float32)
    monkeypatch.setattr("graphembed.support.products.DENSE_AT_ONCE", 4000)
    for dense_steps in (-np.inf, np.inf):
        monkeypatch.setattr("graphembed.support.products.DENSE_STEPS", dense_steps)
        assert np.array_equal(product(left, right, most=most, faintest=faintest).toarray(), wanted)
    for row in range(9):
        alone = product(rows_of(left, np.array([row])), right, most=most, faintest=faintest)
        alone.check_format()
        assert np.array_equal(alone.toarray()[0], wanted[row])


def test_counts_are_relative_to_each_querys_largest():
    counts = sp.csr_array(np.float32([[2, -8, 0.1], [0, 0, 0], [0, 3, 0]]))
    assert relative(without_faint(counts, 0.05)).toarray().tolist() == [[0.25, -1, 0], [0, 0, 0], [0, 1, 0]]


def test_histories_pass_over_unknown_items():
    strengths = np.float32([1, 9, 2, 9, 3, 4])
    entries = Histories(np.array([0, 3, 4, 6]), np.array([5, -1, 2, -1, 2, 2]), 6, strengths=strengths)
    queries = Queries.of_entries(entries).take([2, 1, 0])
    assert queries.liked.toarray()[:, [2, 5]].tolist() == [[7, 0], [0, 0], [2, 1]]
    assert queries.histories.steps_back.tolist() == [1, 0, 1, 0]
