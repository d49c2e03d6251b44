"""A rule that keeps something out either works or stops the call."""

import datetime as dt
import io
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import graphembed as ge
from graphembed.data.features import Features
from graphembed.ranking.filters import Catalogue, groups, matching
from graphembed.readers.features.reader import read_features
from walks.support.keys import Keys

STOCK = """item,colour,hidden,in_stock,added,seen,price,serial,expired,zone,maker,sizes
a,red,false,1,2025-01-10,1759276799,"$1,200.50",9007199254740993,No,NA,Ida Quill,38|40
b,Red,FALSE,1,2025-09-30 23:59,1759276800,$9.99,9007199254740992,No,EU,"Ida Quill, Pat Brush",42
c,blue,true,0,2025-10-01 14:00,1759276801,$10,3,No,EU,Lee Ink/Ida Quill,36|44
d,green,Y,,2025-12-01,1759363200,,4,No,,Lee Ink,
"""


def catalogue_of(features):
    """As a model has it after saving and loading."""
    return Catalogue(features.keys, [Features.from_arrays(features.keys, features.to_arrays())], None)


def passing(features, where):
    kept = matching(catalogue_of(features), where, np.ones(len(features.keys), bool))
    return "".join(map(str, features.keys.take(kept)))


def updated(old, data):
    new = read_features(data, "item", column_types=old.column_types)
    return old.overlaid(new.placed(*new.joined(old.keys)))


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    path = tmp_path_factory.mktemp("stock") / "stock.csv"
    path.write_text(STOCK)
    return read_features(path, "item")


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (["hidden!=true", "hidden=false", "hidden!=1", "hidden=N", "hidden<1", {"hidden": False}], "ab"),
        (
            [
                "in_stock=1",
                "in_stock=yes",
                "in_stock>0",
                {"in_stock": True},
                "colour=RED",
                "maker=Ida Quill",
                " colour == red ",
            ],
            "ab",
        ),
        (["in_stock!=0", "in_stock!=no", "in_stock!=False"], "abd"),
        (["expired=No", "expired!=yes", "price!=5"], "abcd"),
        (["added>=2025-10-01", "added>2025-09-30", "added>=2025-10", "added>30 Sep 2025", "added>1759276799"], "cd"),
        (["added<=2025-10-01", "added<2025-10-01 14:01", "added!=2025-12", "seen<=2025-10-01"], "abc"),
        (["added=2025-10-01", {"added": dt.date(2025, 10, 1)}, "seen=1759276801", "price=10.0", "price=$10"], "c"),
        (["seen>=1759276800", "seen>=2025-10-01", "zone!=NA", "serial!=9007199254740993"], "bcd"),
        (["price>1200", "serial>9007199254740992", "zone=NA", "sizes=40"], "a"),
        (["price<=9.99", "serial=9007199254740992", "maker=Pat Brush", "maker=ida quill, pat brush"], "b"),
        (["maker!=Ida Quill", "colour!=red|blue"], "d"),
        (["sizes>=42"], "bc"),
    ],
)
def test_filters_read_the_values_as_written(stock, conditions, expected):
    assert [passing(stock, where) for where in conditions] == [expected] * len(conditions)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("colour!=rde", "names 'rde'.*'blue'.*did you mean 'red'"),
        ("colour!=red|bleu", "names 'bleu'"),
        ("colour!=red,blue", "a bar between"),
        ("price!=9,10", "number with text"),
        ("hidden!=maybe", "names 'maybe'"),
        ("added!=soon", "needs a date"),
        ("added!=2025-10-01,2025-12-01", "needs a date"),
        ("added<01/02/2025", "needs a date"),
        ("added>2030", "from 2025-01-10"),
        ("price<2025-10-01", "number with text"),
        ("colour>3", "number with text"),
        ("colour!=", "such as"),
        ([None], "such as"),
        pytest.param(" " * 100_000, "such as", id="spaces"),
    ],
)
def test_a_filter_that_cannot_work_stops(stock, where, message):
    with pytest.raises(ge.InputError, match=message):
        passing(stock, where)


def test_a_number_that_may_be_spelt_otherwise_stops_a_comparison():
    prices = read_features({"item": list("abc"), "price": ["1,200", "850", "1,300"]}, "item")
    with pytest.raises(ge.InputError, match="1,200"):
        passing(prices, "price<1000")


def test_a_value_is_found_however_it_was_typed():
    typed = ["caf\u00e9 noir", "CAFE\u0301\u00a0noir", "\uff43af\u00e9  noir.", "tea"]
    assert passing(read_features({"id": list("abcd"), "drink": typed}), "drink!=Caf\u00e9 noir") == "d"


def test_letters_are_answers_only_among_answers():
    people = read_features({"id": list("abcd"), "sex": list("MFNF"), "member": ["yes", "Y", "N", "unknown"]})
    assert passing(people, "sex=F") == "bd"
    assert passing(people, "member!=true") == "cd"


def test_columns_that_training_leaves_out_or_splits_into_words():
    titles = [f"The Tale of {n}" for n in range(29)] + ["Toy Story: a Tale"]
    books = read_features({"id": range(30), "title": titles, "link": [f"x/{n}" for n in range(30)]})
    assert passing(books, "link=x/7") == "7"
    assert passing(books, "title=story") == passing(books, "title=toy story") == passing(books, "title!=the") == "29"


def test_named_columns_of_a_block_are_filtered_and_updated_one_by_one():
    flags = {f"{letter}{other}": [1, 0, 0] for letter in "abcdef" for other in "abcdef"}
    wide = read_features({"item": list("xyz"), "adult": [1, 0, 0], **flags}, "item")
    later = updated(wide, {"item": list("xy"), "adult": [0, 1]})
    assert (passing(wide, "adult!=yes"), passing(later, "adult!=1")) == ("yz", "xz")
    assert later.values.sum(axis=1).tolist() == [36, 1, 0]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_typed_columns(frame):
    zone = dt.timezone(dt.timedelta(hours=2))
    times = [dt.datetime(2025, 10, 1, hour, tzinfo=zone) for hour in (1, 2, 3)]
    tags = [["Shoes, boots", "sale"], [], ["sale"]]
    shop = read_features(frame({"item": list("abc"), "at": times, "tags": tags, "new": [True, None, False]}), "item")
    assert passing(shop, "at>=2025-10-01") == passing(shop, "tags!=Shoes, boots") == passing(shop, "new!=yes") == "bc"


def test_an_update_replaces_what_was_written(stock):
    later = updated(stock, {"item": ["a", "b"], "in_stock": [0, 0], "colour": ["blue", "blue"]})
    later = updated(updated(later, {"item": ["d"], "In Stock": ["yes"]}), {"item": ["c"], "zone": ["NA"]})
    assert passing(later, "in_stock=yes") == "d"
    assert passing(later, "colour!=red") == "abcd"
    assert passing(later, "zone=EU") == "b"
    assert later.values[:, [later.names.to_pylist().index("in_stock=yes")]].nnz == 1
    emptied = updated(read_features({"a": {"tags": ["sale"]}, "b": {"tags": ["sale"]}}), {"a": {"tags": []}})
    assert passing(emptied, "tags=sale") == "b"


@pytest.mark.parametrize("seed", range(3))
def test_filters_after_random_updates_agree_with_a_dictionary(seed):
    rng = np.random.default_rng(seed)
    choices = {"live": ["yes", "0", "TRUE", "no"], "colour": ["red", "blue"], "price": ["1", "2.5", "16777217"]}
    truth = {key: {name: values[at % 2] for name, values in choices.items()} for at, key in enumerate("abcdefgh")}
    features = read_features(truth)
    for _ in range(4):
        name = str(rng.choice(list(choices)))
        change = {str(key): {name: str(rng.choice(choices[name]))} for key in rng.choice(list("cdefgh"), 3)}
        features = updated(features, change)
        truth = {key: cells | change.get(key, {}) for key, cells in truth.items()}
    for where, test in {
        "live!=false": lambda cells: cells["live"] in ("yes", "TRUE"),
        "colour!=red": lambda cells: cells["colour"] != "red",
        "price<=16777216": lambda cells: cells["price"] != "16777217",
    }.items():
        assert passing(features, where) == "".join(key for key, cells in truth.items() if test(cells))


def test_dropped_rows_leave_no_trace(stock):
    stored = io.BytesIO()
    for array in stock.take(np.array([0, 3])).to_arrays().values():
        stored.write(array.buffers()[-1] if isinstance(array, pa.Array) else pickle.dumps(array))
    assert b"green" in stored.getvalue()
    assert not any(value in stored.getvalue() for value in (b"blue", b"Brush", b"1759276801", b"2025-10-01"))
    assert "colour=blue" not in stock.take(np.array([0, 3])).compacted().names.to_pylist()


def test_format_2_filters_on_its_encoding_or_stops(stock):
    days = read_features({"item": list("abc"), "added": ["2025-09-30", "2025-10-01", "2025-10-02"]}, "item")
    old, old_days = (
        Features.from_arrays(each.keys, {name: each.to_arrays()[name] for name in ("values", "names", "forms", "ways")})
        for each in (stock, days)
    )
    assert passing(old, "hidden!=true") == passing(old, "in_stock!=0") == passing(old, "colour=red") == "ab"
    assert passing(old, "price=9.99") == passing(old_days, "added=2025-10-01") == "b"
    assert passing(old, "expired=no") == "abcd"
    assert passing(updated(old, {"item": ["a"], "in_stock": [0]}), "in_stock=yes") == "b"
    for where in ("seen>=1759276800", "added>=2025-10-01"):
        with pytest.raises(ge.InputError, match="7 digits"):
            passing(old, where)


def test_a_rule_on_users_stops_a_query_for_items():
    keys = Keys.of_kinds({"user": Keys(["a", "b"]), "item": Keys(["a"])})
    users = read_features({"user": ["a", "b"], "city": ["York", "Hull"]}, "user")
    catalogue = catalogue_of(users.placed(*users.joined(keys, "user")))
    with pytest.raises(ge.InputError, match="kind user"):
        matching(catalogue, "city!=York", keys.is_kind("item"))
    with pytest.raises(ge.InputError, match="kind user"):
        groups(catalogue, "city", keys.is_kind("item"))


def test_groups_have_a_column_for_each_value(stock):
    catalogue = catalogue_of(stock)
    assert groups(catalogue, "Colour").toarray().tolist() == [[1, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert groups(catalogue, "size").sum(axis=1).tolist() == [2, 1, 2, 0]
    assert groups(catalogue, "hidden").shape == (4, 2)
    with pytest.raises(ge.InputError, match=r"no feature 'brand'.*colour"):
        groups(catalogue, "brand")


def test_a_result_may_be_changed_without_harm_to_the_next(stock):
    catalogue = pickle.loads(pickle.dumps(catalogue_of(stock)))
    matching(catalogue, "colour=red", np.ones(4, bool))[:] = False
    assert matching(catalogue, "colour=red", np.ones(4, bool)).tolist() == [True, True, False, False]


def test_a_shop_keeps_sold_out_items_out_through_saving_and_updates(tmp_path):
    log = [(user, "abcd"[(user + step) % 4]) for user in range(8) for step in range(2)]
    nothing_sold = {"item": list("abcd"), "sold": ["no"] * 4}
    ge.embed_items(log, attributes=nothing_sold, seed=0, workers=1, output=tmp_path / "shop.arrow")
    shop = ge.load(tmp_path / "shop.arrow")
    for sold, expected in ((True, "abc"), (False, "abcd")):
        shop = shop.update(None, attributes={"item": ["d"], "sold": [sold]})
        assert "".join(sorted(dict(shop.recommend(0, where="sold!=yes", repeats=True)))) == expected


def test_a_stored_model_of_format_1_is_filtered():
    homes = ge.load(Path(__file__).parents[1] / "fixtures" / "format1-sessions.arrow")
    with pytest.raises(ge.InputError, match="names 'nowhere'"):
        homes.similar(homes.keys[0], where="region!=nowhere")
