"""One message asks about all that a table leaves open, and its advice leads to the right reading."""

import ast
import re

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from graphembed import InputError, read_graph, read_interactions, read_labels
from graphembed.readers.events import read_sessions
from graphembed.readers.names import read_names

OPTION = r"(\w+)=(True|False|[\d.]+|'[^']*')"
BASKETS = "bread,milk,jam\ntea,milk\nbread,jam,butter,tea\nrice\ntea,milk\n"
INCIDENCE = ",U1,U2,U3,U4\ns1,1,1,0,0\ns2,0,1,1,0\ns3,0,0,1,1\n"
RATINGS = [(f"u{row % 9}", f"i{row // 9}", (1, 3, 4, 5, 5, 4, 2)[row % 7]) for row in range(180)]


@pytest.fixture
def file(tmp_path):
    def file(text):
        (tmp_path / "table.csv").write_text(text)
        return tmp_path / "table.csv"

    return file


def lines(header, rows):
    return "".join(f"{','.join(map(str, row))}\n" for row in [header.split(), *rows] if row)


def message_of(read, data, **options):
    with pytest.raises(InputError) as caught:
        read(data, **options)
    return str(caught.value)


def after_one_question(read, data):
    """The result of taking the first answer to each question of one message, and those answers."""
    options = {}
    for line in message_of(read, data).split("\n"):
        answer = re.search(rf"pass ({OPTION}( and {OPTION})*)", line)
        options |= {name: ast.literal_eval(value) for name, value in re.findall(OPTION, answer[1] if answer else "")}
    return read(data, **options), options


def pairs(log):
    return {(log.users[user], log.items[item]) for user, item in zip(log.user_rows, log.item_rows, strict=True)}


def test_one_message_shows_the_rows_and_every_question(file):
    rows = [(f"s{row // 3}", f"0{row % 3 + 1}/02/2025", f"a{row % 4}", ("view", "peek")[row % 2]) for row in range(12)]
    path = file(lines("", [*rows, ("s9", "01/02/2025", "", "view")]))
    assert "'s0,01/02/2025,a0,view'" in message_of(read_sessions, path)
    sessions, options = after_one_question(read_sessions, path)
    assert {"session": 1, "time": 2, "item": 3, "time_format": "day-first"}.items() <= options.items()
    assert (len(sessions), len(sessions.keys)) == (4, 4)


def test_advice_that_would_fail_is_not_given(file):
    message = message_of(read_graph, file("1 2 7 -9\n1 3 5 8\n2 3 4 9\n"), signed=False)
    assert "weight=3" in message and "weight=4" not in message
    assert "baskets" not in message_of(read_graph, file(BASKETS))
    assert "lists" not in message_of(read_interactions, file(BASKETS))


@pytest.mark.parametrize("header", ["", "item1,item2,item3,item4\n"])
def test_a_basket_on_each_line(file, header):
    log, options = after_one_question(read_interactions, file(header + BASKETS))
    assert options == {"baskets": True}
    assert (len(log.users), len(log.items), len(log)) == (5, 6, 12)
    assert {item for user, item in pairs(log) if user == "2"} == {"tea", "milk"}
    sessions = read_sessions(file(header + BASKETS), baskets=True)
    assert [sessions.keys[row] for row in sessions.rows[:3]] == ["bread", "milk", "jam"]


def test_baskets_in_python():
    baskets = [[3, 1, 2], [2], [1, 4]]
    padded = pd.DataFrame([[3, 1, 2], [2, None, None], [1, 4, None]])
    for data in (baskets, padded, pl.DataFrame({"items": baskets})):
        assert pairs(read_interactions(data, baskets=True)) == {(1, 3), (1, 1), (1, 2), (2, 2), (3, 1), (3, 4)}


def test_a_matrix_in_a_file(file):
    graph, options = after_one_question(read_graph, file(INCIDENCE))
    assert (options, len(graph), graph.edge_count, graph.directed) == ({"matrix": True}, 7, 6, False)
    assert ("s2", "U3") in pairs(after_one_question(read_interactions, file(INCIDENCE))[0])
    keys, labels = after_one_question(read_labels, file(INCIDENCE))[0]
    assert (keys[0].as_py(), labels.to_pylist()[:3]) == ("s1", ["U1", "U2", "U2"])
    assert "line 3: 'x'" in message_of(read_graph, file(",a,b\na,0,1\nb,x,0\n"), matrix=True)


@pytest.mark.parametrize("seed", range(3))
def test_every_way_to_save_a_matrix_reads_alike(file, seed):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 6, (12, 7)) * (rng.random((12, 7)) < 0.4)
    counts[0, -1] = 1
    pivot = pd.DataFrame(counts, pd.Index(range(1, 13), name="user"), range(1, 8)).replace(0, np.nan)
    texts = [pivot.to_csv(), pivot.rename_axis(None).to_csv(sep=";", decimal=","), lines("", counts.tolist())]
    for data in (counts, pd.DataFrame(counts), pivot, *texts):
        log, options = after_one_question(read_interactions, file(data) if isinstance(data, str) else data)
        assert options == {"matrix": True}
        assert (log.to_scipy().toarray() == counts).all() and log.dislikes is None


def test_a_square_matrix_joins_the_names_that_it_repeats(file):
    graph, _ = after_one_question(read_graph, file(",a,b,c\na,0,2,1\nb,2,0,3\nc,1,3,0\n"))
    assert (len(graph), graph.directed, sorted(graph.weights)) == (3, False, [1, 1, 2, 2, 3, 3])


def test_a_cell_beyond_the_header_is_a_note_or_a_slip(file):
    log = read_interactions(file("user,game,plays,\n1,A (Beta),12,1\n1,B;C,3,\n2,A (Beta),40,\n"))
    assert (len(log.users), len(log.items)) == (2, 2)
    shifted = "user,item,title,price,units,\nu,a,Lamp,2.5,1,\nv,b,Stick, 32GB,9.5,7\nw,a,Lamp,2.5,2,\n"
    message = message_of(read_interactions, file(shifted))
    assert "line 3" in message and "lists" not in message


@pytest.mark.parametrize("stray", [("u1", "x", 44), ("u1", "x", 10), ("u1", "x", -99), ("Total", "", 612)])
@pytest.mark.parametrize("header", ["user item rating", ""])
def test_a_stray_rating_is_named(file, header, stray):
    assert f"line {181 + bool(header)}:" in message_of(read_interactions, file(lines(header, [*RATINGS, stray])))


def test_a_stray_cell_hides_no_opinions(file):
    for stray in (44, "great"):
        rows = [*RATINGS, ("u1", "x", stray)]
        assert "'Note'" in message_of(read_interactions, file(lines("user item Note", rows)))
    votes = [(user, item, "yes" if rating > 3 else "no") for user, item, rating in RATINGS]
    assert "line 182" in message_of(read_interactions, file(lines("user item liked", [*votes, ("u", "x", "maybe")])))


def test_a_row_of_totals_is_named(file):
    assert "line 4: 'Total'" in message_of(read_graph, file("from,to,weight\na,b,2\nb,c,3\nTotal,all,5\n"))
    assert read_graph(file("from,to,weight\nShell,BP,2\nBP,Eni,3\nTotal,BP,4\n")).edge_count == 3


def test_an_event_without_a_time_is_named(file):
    path = file("user,item,rating,date\nu,a,1,2025-03-01\nu,b,5,\nu,a,5,2019-03-01\n")
    assert "line 3: the time is missing" in message_of(read_interactions, path)
    log = read_interactions(path, skip_incomplete=True)
    assert (len(log), len(log.dislikes)) == (0, 1)


def test_the_value_of_a_rating_event_is_a_rating(file):
    rows = [("u", "a", "RATING", 9), ("u", "b", "RATING", 2), ("u", "c", "watch", 0.2), ("u", "d", "watch", 300)]
    log = read_interactions(file(lines("USER_ID ITEM_ID EVENT_TYPE EVENT_VALUE", rows)))
    assert (pairs(log.likes), pairs(log.dislikes)) == ({("u", "a"), ("u", "c"), ("u", "d")}, {("u", "b")})


@pytest.mark.parametrize(
    "header", ["Member_number itemDescription Date", "orderID placeID utc_time", "household_id sku_code sale_timestamp"]
)
@pytest.mark.parametrize("read", [read_interactions, read_sessions])
def test_usual_names_among_other_words(file, read, header):
    who, what, when = header.split()
    rows = [(f"2025-01-0{row + 1} 10:00", "north", f"p{row % 3}", row % 2) for row in range(6)]
    summary = read(file(lines(f"{when} shop {what} {who}", rows))).summary()
    assert f"time {when!r}, item {what!r}" in summary and f"{who!r}; ignored 'shop'" in summary


def test_one_visitors_plays_and_a_shops_carts(file):
    plays = [(f"2025-03-0{day} 09:{minute}", "band", f"song{minute}") for day in (1, 2, 3) for minute in (10, 14)]
    assert len(read_sessions(file(lines("utc_time artist track", plays)))) == 3
    assert len(read_sessions(file(lines("utc_time mood track", plays)), one_user=True)) == 3
    carts = lines("session item event", [("s", "a", "view"), ("s", "b", "cart"), ("s", "c", "purchase")])
    for options in ({}, {"click": "cart"}):
        assert read_sessions(file(carts), **options).summary().startswith("1 sessions, 3 items, 2 clicks, 1 bookings")


def test_numbered_relations_need_not_start_at_zero(file):
    graph, options = after_one_question(read_graph, file("3\n10 11 1\n11 12 2\n12 13 1\n"))
    assert (options, graph.weights) == ({"relation": 3}, None)


@pytest.mark.parametrize(
    ("read", "data", "options"),
    [
        (read_interactions, "user,item,rating\nu,a,5\n", {"weighted": False, "min_rating": 3}),
        (read_interactions, "user,item,date\nu,a,2025-01-31\n", {"time_format": "ms"}),
        (read_interactions, "user,item,time\nu,a,5\n", {"time_format": "day-first"}),
        (read_interactions, "a,b\n", {"baskets": True, "user": 1}),
        (read_interactions, "a,b\n", {"baskets": True, "lists": True}),
        (read_interactions, np.eye(5), {"matrix": True, "item": 2}),
        (read_interactions, pd.DataFrame({"user": [1], "item": [2]}), {"delimiter": ";"}),
        (read_graph, nx.path_graph(3), {"header": True}),
        (read_graph, nx.path_graph(3), {"lists": True}),
        (read_graph, INCIDENCE, {"matrix": True, "weight": "U3"}),
        (read_sessions, "user,item,time\nu,a,5\n", {"time": False, "gap": 5}),
    ],
)
def test_no_option_is_ignored(file, read, data, options):
    message = message_of(read, file(data) if isinstance(data, str) else data, **options)
    assert f"{list(options)[-1]}=" in message


def test_a_graphs_attributes_say_what_a_logs_columns_do():
    for liked, disliked in [({"event": "view"}, {"event": "dislike"}), ({"weight": 2, "sign": 1}, {"sign": -1})]:
        log = read_interactions(nx.DiGraph([("u", "a", liked), ("u", "b", disliked)]))
        assert (pairs(log.likes), pairs(log.dislikes)) == ({("u", "a")}, {("u", "b")})


def test_a_folder_of_parquet_files(tmp_path):
    for user, columns in (("007", {"item": ["a"]}), ("7", {"item": ["b"], "event": ["dislike"]})):
        (tmp_path / f"user={user}").mkdir()
        parquet.write_table(pa.table(columns), tmp_path / f"user={user}" / "part.parquet")
    log = read_interactions(tmp_path, event_weights="*=1")
    assert (pairs(log.likes), pairs(log.dislikes)) == ({("007", "a")}, {("7", "b")})
    (tmp_path / "_delta_log").mkdir()
    assert "Delta" in message_of(read_interactions, tmp_path)


@pytest.mark.skipif(not hasattr(pl, "Int128"), reason="older Polars has no such integers")
def test_types_that_arrow_lacks_or_disguises(tmp_path):
    wide = pl.DataFrame({"user": pl.Series([2**100], dtype=pl.Int128), "item": [["a", "b"]]})
    assert pairs(read_interactions(wide)) == {(str(2**100), "a"), (str(2**100), "b")}
    monthly = pd.DataFrame({"user": [1], "item": [2], "date": pd.period_range("1971-01", periods=1, freq="M")})
    monthly.to_parquet(tmp_path / "log.parquet")
    for data in (monthly, tmp_path / "log.parquet"):
        assert read_interactions(data).times.tolist() == [365 * 86_400]


def test_a_name_is_the_title_and_no_id(file):
    path = file("id,facebook_id,page_type,page_name\n0,1456,tvshow,The Voice\n")
    assert read_names(path).titles.to_pylist() == ["The Voice"]
    assert read_names(path, key="facebook_id", title=3)[2:] == (
        pa.array(["1456"], pa.large_string()),
        pa.array(["tvshow"], pa.large_string()),
    )


def test_an_option_for_a_log_that_has_been_read_comes_too_late():
    log = read_interactions(RATINGS, min_rating=3)
    assert read_interactions(log, min_rating=3) is log
    assert "min_rating=" in message_of(read_interactions, log, min_rating=5)
    assert "gap=" in message_of(read_sessions, read_sessions([("s", "a")]), gap=5)


def test_dates_under_any_name_and_a_last_name_for_many_cells(file):
    assert read_interactions(file("t_dat,customer,article\n2020-01-31,u,a\n")).times is not None
    rows = [(row % 5, row % 7, row, 0.25, 0.5) for row in range(30)]
    assert len(read_interactions(file(lines("user item time list_of_features", rows)))) == 30


def test_totals_in_a_matrix_and_a_title_above_baskets_are_named(file):
    assert "'Total'" in message_of(read_graph, file(INCIDENCE + "Total,1,2,2,1\n"), matrix=True)
    assert "line 1" in message_of(read_interactions, file("Till 4\n\n" + BASKETS), baskets=True)


def test_a_price_is_not_the_first_advice_for_a_time(file):
    _, options = after_one_question(read_sessions, file("session,item,price\na,x,1\na,y,2\nb,x,1\nb,z,2\n"))
    assert options == {"time": False}
