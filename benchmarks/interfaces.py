"""Each job by the command line, Python and HTTP, on simulated data of a usual size and of ten times that.

A command's time runs from its start to its exit. Python's is that of the call, on a model that is open.
"""

import http.client
import json
import time
from contextlib import closing
from functools import partial

import numpy as np
import pandas as pd
from generated import GENRE_SIZE, power_law_communities, shop_log
from harness import median_milliseconds
from serving import server

import graphembed as ge

EVENTS, NODES, COMMUNITIES = 100_000, 10_000, 12
SEED = 7  # of data on which nothing was tuned
SIZES = (1, 10)
NEW_SHARE, REMOVED_USERS, HISTORIES, LABELLED_SHARE = 0.01, 100, 1000, 0.1
ASKED = 100  # single queries, of which the median counts


def run(bench):
    measured(bench, 1)  # compiles and loads the kernels
    by_size = [measured(bench, size) for size in SIZES]
    header = ["job", *(f"{way}, {size}x" for way in ("command", "Python", "HTTP") for size in SIZES)]
    rows = ([job, *(shown(each[job][way]) for way in range(3) for each in by_size)] for job in by_size[0])
    bench.table(f"From {EVENTS:,} events or {NODES:,} nodes, on {bench.workers} threads", header, rows)


def shown(seconds):
    if seconds is None:
        return ""
    return f"{1000 * seconds:.1f} ms" if seconds < 0.1 else f"{seconds:.1f} s"


def measured(bench, size):
    """For each job, its seconds by each way."""
    folder = bench.work / "interfaces"
    folder.mkdir(exist_ok=True)
    user = write_shop(folder, size * EVENTS)
    write_graph(folder, size * NODES)

    def job(command, call, request=None):
        words = [folder / word if "." in word else word for word in command.split()]
        return bench.graphembed(*words)[0], timed(call), request and request()

    log, attributes, edges, new, gone, history, labels = (
        folder / f"{name}.csv" for name in ("log", "attributes", "edges", "new", "gone", "history", "labels")
    )
    jobs = {
        "`items`": job(
            "items log.csv --attributes attributes.csv -o shop.arrow",
            partial(ge.embed_items, log, attributes=attributes),
        ),
        "`sessions`": job("sessions clicks.csv -o clicks.arrow", partial(ge.embed_sessions, folder / "clicks.csv")),
        "`words`": job("words text.txt -o words.arrow", partial(ge.embed_words, folder / "text.txt")),
        "`nodes`": job("nodes edges.csv -o graph.arrow", partial(ge.embed_nodes, edges)),
    }
    shop = ge.load(folder / "shop.arrow")
    graph = ge.load(folder / "graph.arrow")
    events = pd.read_csv(history).to_dict("records")
    with server(folder / "shop.arrow", bench.workers) as (_, port):
        ask = partial(request_seconds, port, "/recommend")
        jobs["a first query"] = job(
            f"recommend shop.arrow {user}", partial(shop.recommend, user), partial(ask, {"user": user}, 1)
        )
        for name, rules in (("a later query", {}), ("with a filter", {"where": ["genre!=g0"]})):
            later = median_milliseconds(partial(shop.recommend, **rules), [user] * ASKED) / 1000
            jobs[name] = None, later, ask({"user": user, **rules}, ASKED)
        later = median_milliseconds(shop.similar, ["item:0"] * ASKED) / 1000
        jobs["`similar`"] = None, later, request_seconds(port, "/similar", {"keys": ["item:0"]}, ASKED)
        jobs[f"`--history` of {HISTORIES:,} users"] = job(
            "recommend shop.arrow --history history.csv -o out.tsv",
            partial(shop.recommend_history, history),
            partial(ask, {"history": events}, 1),
        )
    return jobs | {
        "`recommend --all`": job("recommend shop.arrow --all -o out.tsv", lambda: list(shop.recommend_all())),
        f"`update` by {NEW_SHARE:.0%}": job("update shop.arrow new.csv -o next.arrow", partial(shop.update, new)),
        f"`--remove` of {REMOVED_USERS} users": job(
            "update shop.arrow --remove gone.csv -o next.arrow", partial(shop.update, remove=gone)
        ),
        "`classify`": job("classify graph.arrow labels.csv -o out.tsv", partial(ge.classify, graph, labels)),
        "`cluster`": job("cluster graph.arrow -o out.tsv", partial(ge.cluster, graph)),
    }


def timed(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def request_seconds(port, route, fields, repeats):
    body = json.dumps(fields)
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:

        def post(_):
            connection.request("POST", route, body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = response.read()
            assert response.status == 200, answer

        return median_milliseconds(post, range(repeats)) / 1000


def write_shop(folder, events):
    """The same events also make sessions and sentences. Returns a user."""
    log = pd.DataFrame(shop_log(events, SEED))
    cut = int(events * (1 - NEW_SHARE))
    log[:cut].to_csv(folder / "log.csv", index=False)
    log[cut:].to_csv(folder / "new.csv", index=False)
    items = np.unique(log.item)
    genres = [f"g{genre}" for genre in items // GENRE_SIZE]
    pd.DataFrame({"item": items, "genre": genres}).to_csv(folder / "attributes.csv", index=False)
    users = log.user[:cut].drop_duplicates().sample(HISTORIES, random_state=SEED)
    users[:REMOVED_USERS].to_csv(folder / "gone.csv", index=False)
    log[log.user.isin(users)].groupby("user").tail(10).to_csv(folder / "history.csv", index=False)
    sessions = log.groupby([log.user, log.groupby("user").cumcount() // 10]).ngroup()
    log.assign(session=sessions)[["session", "item", "time"]].to_csv(folder / "clicks.csv", index=False)
    sentences = ("w" + log.item.astype(str)).groupby(sessions).agg(" ".join)
    (folder / "text.txt").write_text("\n".join(sentences))
    return str(users.iloc[-1])


def write_graph(folder, nodes):
    sources, targets, community_of = power_law_communities(nodes, 10 * nodes, COMMUNITIES, SEED)
    pd.DataFrame({"source": sources, "target": targets}).to_csv(folder / "edges.csv", index=False)
    known = np.arange(int(LABELLED_SHARE * nodes))
    pd.DataFrame({"node": known, "label": community_of[known]}).to_csv(folder / "labels.csv", index=False)
