import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from click.testing import CliRunner

import graphembed as ge
from graphembed.cli import main
from graphembed.ranking import indexes
from graphembed.ranking.approximate import index_for
from graphembed.ranking.index import Index, share_found
from graphembed.ranking.scores import Product, Scores
from walks.support.keys import Keys

DATASETS = Path(__file__).parents[2] / "datasets"


def scattered(count=3000, seed=0, **more):
    random = np.random.default_rng(seed)
    vectors = random.normal(size=(30, 15))[np.arange(count) % 30] + random.normal(size=(count, 15))
    return ge.Embedding(more.pop("keys", range(count)), vectors, **more)


def recall(found, exact):
    return np.mean(
        [len(dict(one).keys() & dict(other).keys()) / len(other) for one, other in zip(found, exact, strict=True)]
    )


def run(line):
    return CliRunner().invoke(main, line.split())


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """The number of rows in each index that is built."""
    monkeypatch.chdir(tmp_path)
    sizes, build = [], Index.build
    monkeypatch.setattr(Index, "build", lambda indexed, name: sizes.append(len(indexed.rows)) or build(indexed, name))
    return sizes


@pytest.mark.slow
@pytest.mark.parametrize("k", [10, 60])
def test_the_recall_that_is_reported_is_reached(k):
    model = scattered(trained=np.arange(3000) % 7 > 0)
    keys = np.flatnonzero(model.trained)[:1000].tolist()
    found = model.similar_batch(keys, k, approximate=True)
    assert 0.95 < model.indexes.recall < 1
    assert recall(found, model.similar_batch(keys, k)) == pytest.approx(model.indexes.recall, abs=0.015)
    assert all(key % 7 and key != asked for asked, ranking in zip(keys, found, strict=True) for key, _ in ranking)
    (key, score), *_ = model.similar(keys[0], k, approximate=True)
    assert (key, score) == (found[0][0][0], pytest.approx(model.similarity(keys[0], key)))


@pytest.mark.slow
def test_an_index_is_built_once_and_serves_no_other_vectors(builds):
    def ask(model):
        assert model.similar(5, 1, approximate=True)[0][0] == model.similar(5, 1)[0][0]
        return len(builds)

    (model := scattered(1200)).save("a.arrow")
    assert [ask(ge.load("a.arrow")), ask(ge.load("a.arrow"))] == [1, 1]
    model.vectors[700] = model.vectors[5]
    model.save("b.arrow")
    shutil.copy("a.arrow.similar.index", "b.arrow.similar.index")
    opened = ge.load("b.arrow")
    assert ask(opened) == 2
    saved = bytearray(Path("b.arrow.similar.index").read_bytes())
    saved[len(saved) // 2] ^= 1
    Path("b.arrow.similar.index").write_bytes(saved)
    assert ask(ge.load("b.arrow")) == 3
    opened.vectors = scattered(1200, seed=1).vectors
    assert ask(opened) == 4


@pytest.mark.slow
def test_an_index_that_cannot_be_kept_still_answers(builds):
    scattered(50).save("a.arrow")
    Path("a.arrow.similar.index").mkdir()
    result = run("similar a.arrow 5 --approximate")
    assert result.stdout.count("\n") == 10 and "cannot keep the index" in result.stderr and "recall" in result.stderr


@pytest.mark.slow
def test_kinds_and_filters(builds, monkeypatch):
    model = scattered(1600, keys=Keys.of_kinds({"user": Keys(range(5)), "item": Keys(range(1595))}))
    assert recall([model.similar("user:1", approximate=True)], [model.similar("user:1")]) == 1
    assert recall(*([r for _, r in model.similar_all(approximate=way)] for way in (True, False))) > 0.95
    options = {"kind": "item", "among": list(range(0, 1595, 3))}
    assert model.similar(1, approximate=True, **options) == model.similar(1, **options) and builds == [5, 1595]
    monkeypatch.setattr(indexes, "WORTH_BUILDING", 100)
    assert recall(*(model.similar_batch(range(100), approximate=way, **options) for way in (True, False))) > 0.95
    assert builds == [5, 1595, 532]
    denied = {"kind": "item", "among": np.arange(1600) != 5 + model.similar("item:1")[0][0]}
    assert recall([model.similar(1, 1, approximate=True, **denied)], [model.similar(1, 1, **denied)]) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("training", "asking"),
    [
        ("items purchases.csv", "--all"),
        ("items purchases.csv", "--users-for alder-beans"),
        ("items purchases.csv", "--users-for --all"),
        ("nodes friends.csv", "--all"),
        ("sessions clicks.csv", "--basket lisbon-room-1"),
    ],
)
def test_recommend(builds, training, asking):
    recipe, name = training.split()
    getattr(ge, f"embed_{recipe}")(DATASETS / name, seed=0, output="m.arrow")
    exact, first, again = (run(f"recommend m.arrow {asking} {flag}") for flag in ("", *["--approximate"] * 2))
    pairs = [{tuple(line.split("\t")[:2]) for line in result.stdout.splitlines()} for result in (exact, first)]
    assert len(pairs[0] & pairs[1]) > 0.95 * len(pairs[0])
    assert again.stdout == first.stdout and "recall" in again.stderr and len(builds) == 1


@pytest.mark.slow
def test_rows_that_win_by_vector_and_count_together_are_found():
    random = np.random.default_rng(0)
    table = random.normal(size=(900, 16)).astype(np.float32)
    weights = {"vectors": 0.25, "counts": 1.0}
    among = np.ones(len(table), bool)

    def sample():
        queries = random.normal(size=(200, 16)).astype(np.float32)
        chance = random.normal(size=(200, len(table))).astype(np.float32)
        counts = sp.csr_array(chance - 0.125 * queries @ table.T)  # they disagree with the vectors
        return Scores.of({"vectors": Product(queries, table), "counts": counts}, sp.csr_array(counts.shape), {})

    kept = indexes.Indexes(None)
    shortlist = index_for(kept, "recommend", lambda _: [sample(), sample()], weights, 10, (among, among), 1)
    fresh = sample()
    found = share_found(fresh.top(weights, 10, among, shortlist)[1], fresh.top(weights, 10, among)[1])
    assert found > 0.95
    assert kept.recall == pytest.approx(found, abs=0.015)


@pytest.mark.slow
def test_each_kind_has_its_own_file_as_private_as_the_model(builds):
    scattered(40, keys=Keys.of_kinds({"用户": Keys(range(20)), "商品": Keys(range(20))})).save("a.arrow")
    Path("a.arrow").chmod(0o600)
    for kind in ("用户", "商品") * 2:
        ge.load("a.arrow").similar(1, kind=kind, approximate=True)
    assert builds == [20, 20]
    assert [path.stat().st_mode for path in Path().glob("*.index")] == [Path("a.arrow").stat().st_mode] * 2


@pytest.mark.slow
def test_damage_to_an_array_s_header_is_noticed(builds):
    scattered(1200).save("a.arrow")
    expected = ge.load("a.arrow").similar(5, approximate=True)
    path = Path("a.arrow.similar.index")
    whole = path.read_bytes()
    for before, after in ((b",), }", b",(, }"), (b"'|u1'", b"'|i1'")):
        path.write_bytes(whole.replace(before, after, 1))
        assert ge.load("a.arrow").similar(5, approximate=True) == expected
    assert len(builds) == 3


@pytest.mark.slow
def test_tuning_for_another_k_leaves_other_searches_alone():
    model = scattered()
    expected = model.similar_batch(range(20), approximate=True)
    with ThreadPoolExecutor(1) as executor:
        tuning = executor.submit(lambda: [model.similar(0, k, approximate=True) for k in (20, 30, 40)])
        while not tuning.done():
            assert list(model.similar_batch(range(20), approximate=True)) == list(expected)
    assert list(map(len, tuning.result())) == [20, 30, 40]


FORKING = """
import os, signal, faiss, numpy as np, graphembed as ge
vectors = np.random.default_rng(0).normal(size=(1500, 8)).astype(np.float32)
faiss.omp_set_num_threads(2)
faiss.knn(vectors[:10], vectors, 1)
if os.fork() == 0:
    signal.alarm(120)
    print(len(ge.Embedding(range(1500), vectors).similar(0, approximate=True)), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_an_index_is_built_after_a_fork():
    assert subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True, check=True).stdout == "10\n"


def test_a_missing_extra_and_a_long_exact_search_each_get_a_line(builds, monkeypatch):
    scattered(50).save("a.arrow")
    monkeypatch.setitem(sys.modules, "faiss", None)
    result = run("similar a.arrow 5 --approximate")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1) and "[search]" in result.stderr
    assert run("similar a.arrow --all").stderr == ""
    monkeypatch.setattr(indexes, "LONG_SEARCH", 50 * 50)
    assert run("similar a.arrow --all").stderr.count("--approximate") == 1
