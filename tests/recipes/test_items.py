import numpy as np
import pytest
import scipy.sparse as sp

import graphembed as ge
from graphembed.options.training import Settings
from graphembed.recipes.items import training as item_training
from graphembed.recipes.recipe import Observed
from graphembed.signals.item_regression import ItemRegression
from walks.support.errors import InputError
from walks.support.keys import Keys

QUICK = {"dimensions": 16, "epochs": 6, "negative": 32, "seed": 0, "workers": 1}


def table(rows, *names):
    return dict(zip(("user", "item", *names), map(list, zip(*rows, strict=True)), strict=True))


def tastes(users=range(300), seed=0):
    """Each user has 12 of the 30 items of one of 6 groups."""
    rng = np.random.default_rng(seed)
    return [(user, user % 6 * 30 + int(item)) for user in users for item in rng.permutation(30)[:12]]


def own_share(model, users, k=5, **options):
    rankings = model.recommend_batch(users, k, **options)
    return np.mean([item // 30 == user % 6 for user, found in zip(users, rankings, strict=True) for item, _ in found])


def together(model):
    return next(signal.table for signal in model.signals if isinstance(signal, ItemRegression))


@pytest.fixture(scope="module")
def shop():
    return ge.embed_items(table(tastes()), **QUICK)


def test_a_run_checks_itself_and_then_learns_from_everything(shop):
    check = shop.report["held_out"]
    assert min(check["recall"], check["counting_recall"]) > 0.95  # both find the group, and within it all is chance
    assert shop.settings["weights"]["ranker"]
    assert shop.columns["links"].nnz == 3600
    assert own_share(shop, range(300)) > 0.98 and own_share(shop, range(300), vectors_only=True) > 0.98
    assert all(user % 6 == 1 for user, _ in shop.users_for(35, 5))


def test_a_checkpoint_keeps_what_was_chosen(shop, tmp_path, capsys):
    first = ge.embed_items(table(tastes()), **QUICK, checkpoint=tmp_path)
    (tmp_path / "checkpoint.arrow").unlink()
    again = ge.embed_items(table(tastes()), **QUICK, checkpoint=tmp_path, verbose=True)
    assert capsys.readouterr().err.count("Using what the trials chose before") == 2  # the temperature and the ranker
    assert again.recommend(3) == first.recommend(3) == shop.recommend(3)


def test_recent_items_count_more_where_tastes_drift():
    rng = np.random.default_rng(0)
    starts = rng.integers(200, size=400)
    log = [
        (user, int(start + 2 * step + rng.integers(2)) % 200, 1e9 + step)
        for user, start in enumerate(starts)
        for step in range(20)
    ]
    model = ge.embed_items(table(log, "time"), **QUICK, temperature=0.2)
    ahead = [(found[0][0] - starts[user]) % 200 in range(25, 60) for user, found in model.recommend_all(1)]
    assert np.mean(ahead) > 0.7


def rated():
    """Each user gives 5 stars to five items of one group, and 1 star to five of the other."""
    rng = np.random.default_rng(0)
    return [
        (user, (user + side) % 2 * 12 + int(item), 1 if side else 5)
        for user in range(60)
        for side in (0, 1)
        for item in rng.permutation(12)[:5]
    ]


def test_a_dislike_is_never_offered_and_draws_nothing_nearer():
    films = ge.embed_items(table([*rated(), (98, 0, 1), (98, 1, 1)], "rating"), **QUICK)
    for user in range(60):
        offered = [item for item, _ in films.recommend(user, 24)]
        assert not {item for who, item, _ in rated() if who == user} & set(offered)
        assert {item // 12 for item in offered[:7]} == {user % 2}
    assert not {item for item, _ in films.recommend(98, 24, repeats=True)} & {0, 1}
    assert not {who for who, item, _ in rated() if item == 3} & {user for user, _ in films.users_for(3, 60)}
    for ranking in (films.recommend(98, 5), films.recommend(k=5, basket={0: 1, 1: 1})):
        assert ranking.popular and {item // 12 for item, _ in ranking} == {1}


def test_a_log_of_dislikes_alone_is_refused():
    with pytest.raises(InputError, match="min_rating"):
        ge.embed_items(table([(0, 1, 1), (1, 1, 2)], "rating"), min_rating=4)


def test_the_later_of_a_like_and_a_dislike_stands(tmp_path):
    films = ge.embed_items(table(rated(), "rating"), **QUICK)
    liked, disliked, fresh = rated()[0][1], rated()[5][1], films.recommend(0, 1)[0][0]
    later = films.update(table([(0, liked, 1), (0, disliked, 4)], "rating"), seed=0, output=tmp_path / "a.arrow")
    later = ge.update(tmp_path / "a.arrow", table([(1, 0, 1)], "rating"))
    later = later.update(table([(0, fresh, 2), (77, fresh, 1)], "rating"), seed=0)
    links, dislikes = (set(later.keys.take(matrix[[0]].indices)) for matrix in (later.links, later.dislikes))
    assert {liked, fresh} <= dislikes - links and disliked in links - dislikes
    assert fresh not in dict(later.recommend(0, 24)) | dict(later.recommend(77, 24))


def test_one_user_takes_a_bounded_share_of_training(monkeypatch):
    monkeypatch.setattr(item_training, "fit_tables", lambda corpus, *_, **__: corpus)
    links = sp.lil_array((20_300, 20_300), dtype=np.float32)
    links[np.arange(300), 300 + np.arange(300)] = links[0, 300:] = 1
    corpus = item_training.train_items(Keys(range(20_300)), Observed(links.tocsr(), None, None), Settings())
    assert np.mean(corpus.starts == 0) < 0.1


def test_an_update_renews_the_counts_and_with_enough_news_the_weights(shop):
    small = shop.update(table([(1000 + user, item) for user in range(8) for item in (0, 170, 999)]), seed=0)
    assert small.settings["weights"] == shop.settings["weights"] and small.report["held_out"] == shop.report["held_out"]
    assert {item for item, _ in small.recommend(basket=[999], k=2)} == {0, 170}
    row, other = shop.keys.rows([70, 75], "item")
    assert together(small)[row, other] == together(shop)[row, other] != 0

    medium = shop.update(table(tastes(range(140), seed=1)), seed=0)
    new_pairs = medium.columns["links"].nnz - 3600
    assert new_pairs / 3 < medium.report["held_out"]["pairs"] < new_pairs  # the others were fitted on

    large = shop.update(table(tastes(seed=1)), seed=0)
    assert large.report["held_out"] != shop.report["held_out"]
    assert large.settings["weights"] != shop.settings["weights"] and own_share(large, range(300), 2) > 0.98
