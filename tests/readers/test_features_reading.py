import json

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp

from graphembed.features.encoding import Encoder
from graphembed.readers.features.objects import sources_of
from graphembed.readers.features.reader import read_features
from walks.support.errors import InputError
from walks.support.keys import Keys

JAZZ = {("a", "genre=jazz"): 1, ("a", "genre=soul"): 1, ("a", "label=Verve"): 1, ("b", "genre=jazz"): 1}


def entries(features):
    cells, names = features.values.tocoo(), features.names.to_pylist()
    return {(str(features.keys[r]), names[c]): v for r, c, v in zip(cells.row, cells.col, cells.data, strict=True)}


def likeness(features):
    rows = Encoder.fit(features, features.described)[1]
    return (rows @ rows.T).toarray()


@pytest.fixture
def file(tmp_path):
    def file(*lines, name="data.csv", encoding="utf-8"):
        (tmp_path / name).write_text("\n".join(lines), encoding)
        return tmp_path / name

    return file


@pytest.mark.parametrize(
    "lines",
    [
        ["item,Genre,label", "a,jazz|soul,Verve", "b,jazz,"],
        ["item,genre,label", 'a,"jazz, soul",Verve', "b,jazz,NA"],
        ["label,genre,sku", "Verve,\"['jazz', 'soul']\",a", ",['jazz'],b"],
        ["item,genre,label", "a,jazz,Verve", "a,soul,", "a,soul,Verve", "b,jazz,"],
        ["item,attribute,value", "a,genre,jazz", "a,genre,soul", "a,label,Verve", "b,genre,jazz"],
        ["item_id:token\tgenre:token_seq\tlabel:token", "a\tjazz soul\tVerve", "b\tjazz\t"],
    ],
)
def test_tables_of_every_shape_read_alike(file, lines):
    assert entries(read_features(file(*lines), "item")) == JAZZ


def test_python_objects_and_json_read_alike(file):
    by_key = {"a": {"genre": ["jazz", "soul"], "label": "Verve"}, "b": {"genre": "jazz", "label": None}}
    frame = pd.DataFrame({"genre": [["jazz", "soul"], ["jazz"]], "label": ["Verve", None]}, index=["a", "b"])
    graph = nx.Graph()
    graph.add_nodes_from(by_key.items())
    saved = file(json.dumps(by_key), name="data.json")
    polars = pl.DataFrame(
        [{"node": key, "genre": [*frame.genre[key]], "label": by_key[key]["label"]} for key in by_key]
    )
    for data in (by_key, saved, polars, frame, frame.reset_index(names="node"), sources_of(True, graph)[0][1]):
        assert entries(read_features(data)) == JAZZ
    assert entries(read_features(sources_of("label", graph)[0][1])) == {("a", "label=Verve"): 1}


def test_lists_of_whole_numbers_are_ids_and_other_numbers_a_vector(file):
    ids = read_features(file('{"0": [7, 9], "1": [9, 3]}', name="data.json"))
    assert entries(ids) == {("0", "7"): 1, ("0", "9"): 1, ("1", "9"): 1, ("1", "3"): 1}
    assert read_features({"a": [0.5, 0], "b": [1, 2]}).summary() == "as vectors"
    assert entries(read_features(file("0 19", "0 7", "1 7")))[("1", "7")] == 1


def test_counts_read_alike_as_rows_columns_and_matrices(file):
    counts = np.random.default_rng(0).poisson(0.3, (30, 40))
    cells = sp.coo_array(counts)
    rows = file("node,feature,value", *map("{},{},{}".format, cells.row, cells.col, cells.data))
    expected = {(str(r), str(c)): v for r, c, v in zip(cells.row, cells.col, cells.data, strict=True)}
    for data in (rows, counts, cells, pd.DataFrame(counts), dict(enumerate(counts))):
        features = read_features(data)
        if isinstance(data, dict):  # repeated numbers cannot be ids
            assert features.summary() == "as vectors"
        else:
            assert (entries(features), features.summary()) == (expected, "as counts")


@pytest.mark.parametrize(
    "years", [[1950, 1999, 2000], ["1950-06-01", "1999-06-01", "2000-06-01"], ["$5", "$54", "$55"]]
)
def test_near_numbers_are_alike(years):
    alike = likeness(read_features({"node": list("abc"), "year": years}))
    many = likeness(read_features({"node": range(101), "year": range(1920, 2021)}))
    assert alike[1, 2] > alike[1, 0]
    assert many[79, 80] > 0.95 > many[79, 60] > many[79, 30]


def test_a_missing_number_is_not_zero(file):
    features = read_features(file("node,age,city", "a,0,York", "b,NA,York", "c,,Hull", "d,40,"))
    assert {cell: value for cell, value in entries(features).items() if cell[1] == "age"} == {
        ("a", "age"): 0,
        ("d", "age"): 40,
    }


def test_dates_in_any_spelling_and_stray_words_among_numbers(file):
    days = [
        read_features({"node": [1, 2], "day": each})
        for each in (["2025-01-31", "1999-07-02"], ["31 Jan 2025", "2 Jul 1999"])
    ]
    assert (
        entries(days[0]) == entries(days[1]) == pytest.approx({("1", "day"): 2025.08, ("2", "day"): 1999.5}, abs=0.01)
    )
    ages = read_features(file("node,age", *(f"{n},{n}" for n in range(30)), "30,unknown"))
    assert entries(ages) == {(str(n), "age"): n for n in range(30)}


def test_the_summary_says_how_each_column_was_taken(file):
    rows = [f'{n},The Tale {n},"Davis, Miles",{n % 2},{n}.5,u{n},{n % 3}' for n in range(20)]
    features = read_features(file("id,title,artist,live,price,link,zip_code", *rows), "item")
    assert list(features.column_types.values()) == [
        *("text", "categories", "yes or no", "numbers"),
        *("names, which liken no two keys", "categories"),
    ]
    traits = {trait for key, trait in entries(features) if key == "2"}
    assert traits == {"title=the", "title=tale", "title=2", "artist=Davis, Miles", "price", "zip_code=2"}


def test_spaces_part_values_only_where_the_words_also_stand_alone():
    genres = read_features({"id": range(4), "class": ["jazz live", "jazz", "folk live", "folk jazz"]})
    places = read_features(
        {"id": range(6), "in": [f"{a} {b}" for a in ("North", "South") for b in ("Asia", "Sea", "End")]}
    )
    assert (len(genres.names), len(places.names)) == (3, 6)


def test_an_address_reads_the_same_under_any_name():
    addresses = ["12 High St, Leeds", "3 Low Rd, York", "9 Mill Ln, Hull"]
    for name in ("address", "place"):
        assert read_features({"id": range(3), name: addresses}).names.to_pylist() == [
            f"{name}={each}" for each in addresses
        ]


def test_a_later_file_is_read_as_the_first_was():
    first = read_features({"id": range(3), "genre": ["jazz, soul", "jazz", "soul"], "rooms": ["1", "studio", "2"]})
    later = read_features([{"id": 9, "genre": "jazz, soul", "rooms": 2}], column_types=first.column_types)
    assert set(later.names.to_pylist()) == {"genre=jazz", "genre=soul", "rooms=2"}


def test_later_features_replace_a_column_of_a_key_and_keep_the_rest():
    old = read_features({"a": {"genre": ["jazz", "soul"], "age": 3}, "b": {"genre": "jazz"}})
    new = read_features({"c": {"age": 0}, "a": {"genre": "folk"}}, column_types=old.column_types)
    expected = {("a", "genre=folk"): 1, ("a", "age"): 3, ("b", "genre=jazz"): 1, ("c", "age"): 0}
    assert entries(old.overlaid(new.placed(*new.joined(old.keys)))) == expected


def test_later_vectors_must_be_as_wide_as_the_first():
    with pytest.raises(InputError, match="have 2 numbers, but the model's features have 3"):
        read_features({"a": [0.5, 1, 2]}).overlaid(read_features({"a": [0.5, 1]}))


def test_kinds_come_from_the_column_of_keys_or_a_prefix(file):
    keys = Keys.of_kinds({"paper": Keys(["1", "2"]), "author": Keys(["1", "2"])})
    assert read_features(file("author_id,city", "2,York", "1,Hull")).rows_in(keys).tolist() == [2, 3]
    assert read_features({"author:2": "York", "paper:1": "Hull"}).rows_in(keys).tolist() == [3, 0]
    with pytest.raises(InputError, match=r"which kind.*paper, author"):
        read_features({"2": "York"}).rows_in(keys)


def test_another_encoding_is_named(file):
    path = file("item,genre", "a,café", "b,café", encoding="latin-1")
    assert read_features(path, "item", encoding="latin-1").names.to_pylist() == ["genre=café"]
    with pytest.raises(InputError, match="encoding="):
        read_features(path, "item")


@pytest.mark.parametrize(
    ("data", "holder", "message"),
    [
        ({"user_id": [1], "city": ["York"]}, "item", "users' attributes.*user_attributes="),
        ({"item_id": [1], "genre": ["jazz"]}, "user", "items' attributes"),
        ({"node": [1, 2]}, "node", "at least one more"),
        ({"a": None}, "node", "no value"),
        (np.array([[1, np.inf]]), "node", "finite"),
        (np.zeros((2, 2, 2)), "node", "shape"),
    ],
)
def test_bad_features_name_the_cause(data, holder, message):
    with pytest.raises(InputError, match=message):
        read_features(data, holder)


@pytest.mark.slow
def test_pytorch_geometric_gives_x_for_each_kind():
    import torch
    from torch_geometric.data import Data, HeteroData

    x = torch.eye(40)[:3]
    assert entries(read_features(sources_of(True, Data(x=x))[0][1])) == entries(read_features(x.to_sparse()))
    graph = HeteroData(paper={"x": x}, author={"num_nodes": 2})
    assert [kind for kind, _ in sources_of(True, graph)] == ["paper"]


def test_co_authors_are_a_list_where_some_also_write_alone():
    authors = ["Ida Quill", "Ida Quill, Pat Brush", *(f"Writer {n}, Helper {n}" for n in range(3))]
    assert "authors=Pat Brush" in read_features({"id": range(5), "authors": authors}).names.to_pylist()


@pytest.mark.parametrize(
    "tags",
    [
        ["['Shoes, boots', 'sale']", "sale"],
        ["[['Shoes, boots'], ['sale']]", "[['sale']]"],
        pl.Series([["Shoes, boots", "sale"], ["sale"]], dtype=pl.List(pl.Categorical)),
        pl.Series([["Shoes, boots", "sale"], ["sale", None]], dtype=pl.Array(pl.String, 2)),
    ],
)
def test_lists_of_every_type(tags):
    features = read_features(pl.DataFrame({"id": ["a", "b"], "tags": tags}))
    assert set(entries(features)) == {("a", "tags=Shoes, boots"), ("a", "tags=sale"), ("b", "tags=sale")}


def test_postgres_arrays_are_lists():
    features = read_features({"id": [1, 2], "has": ['{TV,"Hot tub"}', "{}"]})
    assert features.names.to_pylist() == ["has=TV", "has=Hot tub"]


def test_times_need_no_database_of_zones_and_durations_are_seconds():
    times = pa.array([0, 86_400], pa.timestamp("s", "Nowhere/Land"))
    features = read_features(
        pa.table({"id": [1, 2], "at": times, "length": pa.array([500, 90_000], pa.duration("ms"))})
    )
    assert features.column("at").texts.to_pylist() == ["1970-01-01", "1970-01-02"]
    assert features.column("length").texts.to_pylist() == ["0.5", "90"]


@pytest.mark.parametrize(
    ("lines", "keys"),
    [
        ([",g,y", "x,a,1", "y,a,2"], ["x", "y"]),
        ([",a,b", "5,0.1,0.2", "9,0.3,0.4"], ["5", "9"]),
        ([",paper,g", "0,x,a", "1,y,a"], ["x", "y"]),
    ],
)
def test_a_saved_index_holds_the_keys_unless_it_numbers_the_rows(file, lines, keys):
    assert list(read_features(file(*lines)).keys) == keys


def test_the_column_of_keys_is_advised_named_and_remembered(file):
    airports = file("id,country,code", "165,North,AAA", "166,North,BBB")
    with pytest.raises(InputError, match="pass key='code'"):
        read_features(airports).rows_in(Keys(["BBB", "AAA"]))
    for choice in ("Code", 3, ["iata", "code"]):
        first = read_features(airports, key_column=choice)
        assert list(first.keys) == list(read_features(airports, column_types=first.column_types).keys) == ["AAA", "BBB"]
    for data in (airports, np.eye(2), {"AAA": "North"}):
        with pytest.raises(InputError, match="key="):
            read_features(data, key_column="iata")


@pytest.mark.parametrize("cells", [[{"a": 1}], [[["a"]]], [b"\xff"]])
def test_a_column_of_other_objects_is_named(cells):
    with pytest.raises(InputError, match="'extra'"):
        read_features(pl.DataFrame({"id": [1], "extra": cells}))


@pytest.mark.parametrize(
    "index", [pd.Index([5, 6, 7], name="node"), pd.Index([*"xyz"], name="port"), pd.Index([*"xyz"])]
)
def test_the_index_of_a_saved_frame_holds_the_keys(tmp_path, index):
    pd.DataFrame({"genre": [*"aab"], "year": [1, 2, 3]}, index).to_parquet(tmp_path / "saved.parquet")
    features = read_features(tmp_path / "saved.parquet")
    assert (list(features.keys), list(features.column_types)) == (list(index), ["genre", "year"])


def test_columns_without_names_are_numbered(file):
    places = read_features(file("place_id,category,city,,", "1,park,York,,1", "2,museum,York,,2"), "item")
    assert (list(places.keys), list(places.column_types)) == (["1", "2"], ["category", "city", "column5"])


def test_a_row_of_totals_is_named_but_an_item_may_be_called_total(file):
    for lines in (["item,price", "a,2", "b,3", "Total,5"], ["item,kind,price", "a,x,2", "b,x,3", "TOTAL,,2.5"]):
        with pytest.raises(InputError, match=r"line 4.*add up"):
            read_features(file(*lines), "item")
    for lines in (["item,price", "a,2", "b,3", "Total,4"], ["item,kind,price", "a,x,2", "b,x,3", "Total,soap,5"]):
        assert "Total" in read_features(file(*lines), "item").keys
