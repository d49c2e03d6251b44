"""Words and items from end to end, on the simulated samples."""

from pathlib import Path

import numpy as np
import pytest

import graphembed as ge

DATA = Path(__file__).parents[2] / "datasets"


@pytest.mark.parametrize("cbow", [False, True])
def test_words_learn_analogies(cbow):
    model = ge.embed_words(DATA / "sentences.txt", cbow=cbow, seed=0)
    assert model.analogy("man", "king", "woman", 1)[0][0] == "queen"
    assert (np.diff(model.counts) <= 0).all()


def test_a_one_shot_generator_gives_the_same_words_as_the_file():
    lines = (DATA / "sentences.txt").read_text().splitlines()
    first, second = (ge.embed_words(text, epochs=1, seed=0) for text in (DATA / "sentences.txt", iter(lines)))
    assert first.vectors.tobytes() == second.vectors.tobytes()


@pytest.mark.parametrize("options", [{}, {"temperature": 0.12}, {"loss": "negative", "epochs": 30}])
def test_recommendations_beat_popularity(options):
    scores = ge.evaluate_recs(DATA / "purchases.csv", k=10, dimensions=32, **options)
    assert scores["recall"] > 2 * scores["baseline"]["recall"]


def test_the_temperature_is_chosen_on_held_out_pairs_unless_given(capsys):
    options = {"sequences": False, "dimensions": 8, "epochs": 1, "seed": 0, "verbose": True}
    model = ge.embed_items(DATA / "purchases.csv", **options)
    assert f"chose the temperature {model.settings['temperature']}" in capsys.readouterr().err
    given = ge.embed_items(DATA / "purchases.csv", temperature=0.33, **options)
    assert given.settings["temperature"] == 0.33 and "chose" not in capsys.readouterr().err


def test_an_item_with_attributes_alone_is_recommended_and_kinds_differ():
    log = [(user, item) for user in range(20) for item in range(8) if user % 2 == item % 2 and item != user % 8]
    genres = {item: ["even", "odd"][item % 2] for item in range(10)}
    model = ge.embed_items(log, attributes=genres, seed=0)
    assert {item for item, _ in model.recommend(1, 2)} == {1, 9}
    assert not np.array_equal(model["user:1"], model["item:1"])


@pytest.mark.parametrize("low, high", [(1, 5), (30, 4000)])
def test_strengths_count_on_any_scale(low, high):
    log = [(user, item, strength) for user in range(40) for item, strength in (("base", low), ("liked", high))]
    log += [(user, "disliked", low) for user in range(40)] + [(99, "base", low)]
    log += [(user, f"other{user % 7}", low) for user in range(100, 140)]
    assert [item for item, _ in ge.embed_items(log, seed=0).recommend(99, 2)] == ["liked", "disliked"]


@pytest.mark.parametrize("embed", [ge.embed_nodes, ge.embed_items, ge.embed_sessions])
def test_half_of_a_surrogate_pair_in_a_key_is_refused(embed):
    with pytest.raises(ge.InputError, match="which is no character"):
        embed([("a\udc80", "b"), ("b", "c")])
