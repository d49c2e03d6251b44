import csv
import json
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from click.testing import CliRunner

from graphembed.cli import main
from graphembed.model.loading import load
from graphembed.model.recommender import Recommender
from walks.support.errors import InputError, UnknownKeyError
from walks.support.keys import Keys


def build(users, items, owned, untrained=()):
    """Random unit vectors, with one attribute in the last row. `owned` lists each user's item numbers."""
    rng = np.random.default_rng(0)
    keys = Keys.of_kinds({"user": Keys(users), "item": Keys(items), "attribute": Keys(["genre=jazz"])})
    vectors = rng.normal(size=(len(keys), 8)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    links = sp.lil_array((len(keys), len(keys)), dtype=np.float32)
    for row, numbers in enumerate(owned):
        links[row, len(users) + np.array(numbers, int)] = 1
    trained = np.array([name not in untrained for name in keys.names().to_pylist()])
    columns = {"popularity": rng.random(len(keys), np.float32), "links": links.tocsr()}
    return Recommender(keys, vectors, trained=trained, settings={"recipe": "items"}, columns=columns)


@pytest.fixture
def shop():
    items = ["tea", "jam", "=1+1", "salt, fine", "rye", "dust"]
    return build(["ann", "bo", "idle"], items, [[0, 1], [0, 1, 2, 3, 4]], untrained=["user:idle", "item:dust"])


@pytest.fixture(scope="module")
def crowd():
    rng = np.random.default_rng(1)
    return build(range(300), range(200), [rng.choice(200, 5, replace=False) for _ in range(300)])


@pytest.fixture
def run(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shop.save("shop.arrow")
    return lambda *arguments, model="shop.arrow": CliRunner().invoke(main, ["recommend", model, *arguments])


def names(ranking):
    return [item for item, _ in ranking]


def brute_force(model, taste, owned, k):
    scores = model.vectors[300:500] @ taste + model.columns["popularity"][300:500]
    return [(item, pytest.approx(scores[item], abs=1e-5)) for item in np.argsort(-scores) if item not in owned][:k]


def test_every_form_gives_the_best_scores(crowd, monkeypatch):
    monkeypatch.setattr("graphembed.model.recommender.RESULTS_AT_ONCE", 700)
    expected = [brute_force(crowd, crowd.vectors[user], crowd.items_of(user) - 300, 7) for user in range(300)]
    assert crowd.recommend(5, 7) == expected[5]
    assert crowd.recommend_batch([9, 2], 7) == [expected[9], expected[2]]
    assert list(crowd.recommend_all(7)) == list(enumerate(expected))


def test_a_basket_is_the_unit_mean_of_its_items(crowd):
    taste = crowd["item:3"] + crowd["item:4"]
    assert crowd.recommend(basket=[3, 4, 3], k=500) == brute_force(crowd, taste / np.linalg.norm(taste), [3, 4], 500)


def test_served_vectors_rank_as_recommend_does(crowd, tmp_path):
    crowd.for_serving().save(tmp_path / "served.npz")
    served = np.load(tmp_path / "served.npz")
    users, items = (served["vectors"][served["kinds"] == kind] for kind in ("user", "item"))
    assert served["vectors"].shape == (500, 9)
    for user, ranking in crowd.recommend_all(20):
        scores = items @ users[user]
        scores[crowd.items_of(user) - 300] = -np.inf
        assert ranking == [(item, pytest.approx(scores[item], abs=1e-5)) for item in np.argsort(-scores)[:20]]


def test_there_is_never_filler(shop):
    assert sorted(names(shop.recommend("ann", deny=["rye"]))) == ["=1+1", "salt, fine"]
    assert names(shop.recommend("ann", allow=["tea", "rye", "dust", "unheard of"])) == ["rye"]
    assert shop.recommend("bo") == shop.recommend("ann", allow=[]) == []
    assert [user for user, _ in shop.recommend_all()] == ["ann", "bo"]
    rows, scores = shop.top_items(np.arange(3), 4)
    assert (rows >= 0).sum(axis=1).tolist() == np.isfinite(scores).sum(axis=1).tolist() == [3, 0, 0]


def test_lists_match_keys_of_either_type(crowd):
    assert names(crowd.recommend(basket=[0], allow=["1", "2"], deny=[2])) == [1]


def test_explanations_are_the_users_nearest_items(crowd):
    cosines = {row - 300: crowd.vectors[row] @ crowd["item:7"] for row in crowd.items_of(0)}
    assert names(crowd.explain(0, 7)) == sorted(cosines, key=cosines.get, reverse=True)[:3]
    assert names(crowd.explain(item=7, basket=[1])) == [1]


def test_mistakes_name_the_way_out(shop):
    with pytest.raises(UnknownKeyError, match=r"no user 'tea'.*--basket"):
        shop.recommend("tea")
    for options, message in [
        ({"user": "idle"}, "no interactions.*basket"),
        ({"user": "ann", "basket": ["tea"]}, "either"),
        ({"user": ["ann"]}, "recommend_batch"),
        ({"user": "ann", "k": 0}, "k must"),
        ({"basket": []}, "empty"),
        ({"basket": ["dust"]}, "'dust'"),
    ]:
        with pytest.raises(InputError, match=message):
            shop.recommend(**options)


def test_the_model_file_holds_all_that_is_needed(shop, tmp_path):
    shop.save(tmp_path / "shop.arrow")
    assert load(tmp_path / "shop.arrow").recommend("ann") == shop.recommend("ann")
    script = f"""
import sys
from graphembed.cli import main
main(["recommend", {str(tmp_path / "shop.arrow")!r}, "--all"], standalone_mode=False)
assert "numba" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.count(b"\n") == 3


def test_the_command_prints_and_writes_the_same(run, shop, tmp_path):
    expected = [("ann", item, pytest.approx(score, abs=1e-6)) for item, score in shop.recommend("ann")]
    printed = run("ann", "bo").stdout
    assert [
        (user, item, float(score)) for user, item, score in csv.reader(printed.splitlines(), "excel-tab")
    ] == expected
    assert [tuple(record.values()) for record in json.loads(run("--all", "--json").stdout)] == expected
    assert "3 recommendations" in run("--all", "-o", "recs.tsv").stderr
    assert (tmp_path / "recs.tsv").read_text() == "user\titem\tscore\n" + printed
    assert json.loads(run("bo", "--json").stdout) == []


def test_a_spreadsheet_gets_text_and_reasons(run, shop, tmp_path):
    run("--all", "--explain", "-o", "recs.csv")
    rows = {row["item"]: row for row in csv.DictReader((tmp_path / "recs.csv").read_text().splitlines())}
    assert set(rows) == {"'=1+1", "salt, fine", "rye"}
    assert rows["rye"]["because"] == "|".join(names(shop.explain("ann", "rye")))


def test_the_command_takes_baskets_and_lists(run, tmp_path):
    (tmp_path / "stock.txt").write_text("item\nrye\nsalt, fine\n=1+1\n")
    (tmp_path / "none.txt").touch()
    lists = "--allow", "stock.txt", "--deny", "=1+1", "--deny", "none.txt"
    (record,) = json.loads(run("--basket", "tea,jam", "salt, fine", *lists, "--explain", "--json").stdout)
    assert (record["item"], sorted(record["because"])) == ("rye", ["jam", "salt, fine", "tea"])


def test_typed_keys_find_integers(run, crowd):
    crowd.save("crowd.arrow")
    records = json.loads(run("5", "--json", model="crowd.arrow").stdout)
    assert [(record["user"], record["item"]) for record in records] == [(5, item) for item in names(crowd.recommend(5))]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["zed"], "--basket"),
        ([], "give one of"),
        (["ann", "--all"], "give one of"),
        (["ann", "--deny", "sold-out.txt"], "not a file"),
        (["ann", "-o", "shop.arrow"], "also an input"),
        (["ann", "-o", "recs.xlsx"], ".tsv"),
    ],
)
def test_the_command_refuses_in_one_line(run, arguments, message):
    result = run(*arguments)
    assert result.exit_code and message in result.stderr.splitlines()[-1] and not result.stdout


def test_plain_vectors_cannot_recommend(run, shop):
    shop.save("shop.parquet")
    assert "graphembed items" in run("ann", model="shop.parquet").stderr
