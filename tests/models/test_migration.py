"""Models and checkpoints that earlier releases wrote. `fixtures/make_format2.py` says how some were made."""

import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import graphembed as ge
from graphembed.formats.model_file import verify_model

DATA = Path(__file__).parents[2] / "datasets"
FIXTURES = Path(__file__).parents[1] / "fixtures"
ANSWERS = [json.loads(line) for line in (FIXTURES / "answers.jsonl").read_text().splitlines()]
MODELS = sorted({name for name, *_ in ANSWERS})
NEW_EDGES = [("zoe", "alice"), ("zoe", "amara"), ("zoe", "anton")]
RUNS = runpy.run_path(str(FIXTURES / "make_format2.py"))["RUNS"]  # the calls that were interrupted


def fixture(name):
    return ge.load(FIXTURES / f"{name}.arrow")


def offered(ranking):
    return [key for key, _ in ranking]


def with_one_new_item(ranking):
    """That release put no cap on the new items in a list. These two are described alike, so either will do."""
    entries = [("new" if key in ("i70", "i71") else key, score) for key, score in ranking]
    later = [place for place, (key, _) in enumerate(entries) if key == "new"][1:]
    return [entry for place, entry in enumerate(entries) if place not in later]


@pytest.mark.parametrize("name", MODELS)
def test_an_old_model_answers_as_release_0_2_did_also_once_it_is_saved_anew(name, tmp_path):
    verify_model(FIXTURES / f"{name}.arrow")
    old = fixture(name)
    assert old.vectors.shape == old.input_vectors.shape == old.context_vectors.shape
    old.save(tmp_path / "anew.arrow")
    for model in (old, ge.load(tmp_path / "anew.arrow")):
        for _, method, arguments, keywords, expected in (each for each in ANSWERS if each[0] == name):
            if "strengths" in keywords:
                keywords = {"basket": dict(keywords["strengths"]), "k": keywords["k"]}
            found = getattr(model, method)(*arguments, **keywords)
            if name == "format2-ratings" and method == "recommend":
                expected = with_one_new_item(expected)
                found = with_one_new_item(found)[: len(expected)]
            # Here several users tie as the last of those who are alike, and that release took another of them.
            tolerance = 0.02 if name == "format1-items" and "basket" in keywords else 1e-4
            assert found == [(key, pytest.approx(score, abs=tolerance)) for key, score in expected], (method, keywords)


def test_a_format_1_graph_explains_and_scores_pairs():
    model = fixture("format1-nodes")
    other, score = model.recommend("alice")[0]
    assert other.startswith("a") and model.explain("alice", other)
    assert model.link_scores([("alice", other)]) == pytest.approx([score], abs=1e-4)


def test_a_format_1_shop_gains_counts_in_an_update():
    def signals(model):
        return {type(signal).__name__ for signal in model.signals}

    old = fixture("format1-items")
    new = old.update([("newcomer", "alder-beans")], seed=0)
    assert "ItemRegression" in signals(new) - signals(old)
    assert len(new.recommend("newcomer", 2)) == 2


def test_a_format_1_click_log_gains_counts_in_an_update():
    old = fixture("format1-sessions")
    first, second = "kyoto-flat-1", "lisbon-villa-22"
    new = old.update({"session": np.arange(60) // 3, "item": [first, "new", second] * 20}, seed=0)
    assert offered(new.recommend(basket=[first], k=1)) == ["new"]


def test_the_events_of_an_old_shop_keep_their_order_and_count_as_the_oldest():
    def likes_in_order(model):
        likes = model.events.likes
        return list(model.keys.take(likes.item_rows[likes.user_rows == model.keys.row("user:u0")]))

    old = fixture("format2-ratings")
    before = likes_in_order(old)
    steps = np.diff([int(item[1:]) for item in before]) % 70
    assert len(before) == 14 and set(steps) <= {1, 2, 3}  # as the log was made

    (disliked,) = old.keys.take(old.dislikes[[old.keys.row("user:u0")]].indices)
    long_ago = 1_000_000_000  # well before the events that the model was trained on
    late_file = {"user": ["u0"] * 2, "item": [before[3], disliked], "rating": [1, 5], "time": [long_ago] * 2}
    new = old.update(late_file, seed=0)
    assert likes_in_order(new) == [*before[:3], *before[4:], disliked]
    assert before[3] not in offered(new.recommend("u0", 100, repeats=True))
    assert disliked in offered(new.recommend("u0", 100, repeats=True))


def test_the_sessions_of_an_old_click_log_count_as_the_oldest():
    old = fixture("format2-sessions")
    clicks = list(old)[:3]
    new = old.update({"session": [1] * 3, "item": clicks, "time": 1_000_000_000 + np.arange(3)}, seed=0)
    assert list(new.keys.take(new.events.item_rows)) == [*old.keys.take(old.events.item_rows), *clicks]


def test_the_edges_of_an_old_graph_count_as_the_oldest():
    old = fixture("format2-signed")
    friend = old.keys[old.links[[old.keys.row(0)]].indices[0]]
    foe = old.keys[old.dislikes[[old.keys.row(0)]].indices[0]]
    new = old.update({"source": [0, 0], "target": [friend, foe], "weight": [-9, 9], "time": [1e9, 1e9]}, seed=0)
    assert friend not in offered(new.recommend(0, 100, repeats=True))
    assert foe in offered(new.recommend(0, 100, repeats=True))
    assert list(new.keys.take(new.events.item_rows[new.events.user_rows == new.keys.row(0)]))[-2:] == [friend, foe]
    assert (new.links.nnz, new.dislikes.nnz) == (old.links.nnz, old.dislikes.nnz)


@pytest.mark.parametrize("run", RUNS)
def test_the_same_command_goes_on_from_a_checkpoint_of_format_2(run, tmp_path, capsys):
    shutil.copytree(FIXTURES / "format2-checkpoints" / f"{run}-main", tmp_path, dirs_exist_ok=True)
    model = RUNS[run](checkpoint=tmp_path, seed=0, workers=1, verbose=True)
    assert f"Going on from {tmp_path / 'checkpoint.arrow'}" in capsys.readouterr().err
    assert np.isfinite(model.vectors).all() and model.trained.mean() > 0.9
    if run != "words":
        popular = offered(model.recommend(basket=[], k=2, fallback=True))
        assert len(model.recommend(basket=popular, k=3)) == 3


@pytest.mark.parametrize(("run", "stage"), [("nodes", "round1"), ("items", "check"), ("sessions", "check")])
def test_a_trial_of_format_2_is_trained_again_since_it_has_seen_what_is_now_hidden(run, stage, tmp_path, capsys):
    shutil.copytree(FIXTURES / "format2-checkpoints" / f"{run}-{stage}", tmp_path, dirs_exist_ok=True)
    model = RUNS[run](checkpoint=tmp_path, seed=0, workers=1, verbose=True)
    assert "Going on from" not in capsys.readouterr().err
    assert model.trained.mean() > 0.9 and model.report["held_out"]


def test_a_checkpoint_of_format_1_is_gone_on_from(tmp_path, capsys):
    shutil.copy(FIXTURES / "format1-checkpoint.arrow", tmp_path / "checkpoint.arrow")
    options = {"dimensions": 4, "window_size": 10, "walk_length": 80, "num_walks": 10, "learning_rate": 0.01}
    model = ge.embed_nodes(DATA / "friends.csv", checkpoint=tmp_path, seed=0, verbose=True, **options)
    assert "50% done" in capsys.readouterr().err
    assert model.similar("alice", 1)[0][0].startswith("a")


def test_a_format_1_checkpoint_of_an_update_is_gone_on_from(tmp_path, capsys):
    shutil.copy(FIXTURES / "format1-update-checkpoint.arrow", tmp_path / "checkpoint.arrow")
    assert "zoe" in ge.update(FIXTURES / "format1-nodes.arrow", NEW_EDGES, checkpoint=tmp_path, seed=0, verbose=True)
    assert "100% done" in capsys.readouterr().err
