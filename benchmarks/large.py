"""`items` on a simulated log of 10M events, beside implicit's ALS. The suite `huge` is one run on 100M."""

import numpy as np
import pandas as pd
from generated import shop_log
from protocols import recall_and_ndcg

EVENTS = 10_000_000
LATER_SHARE = 0.05  # of further events, which are the test
WARM_UP_EVENTS = 50_000  # which load the kernels
TESTED_USERS, TIMED_USERS, CUTOFF = 5000, 200, 20
# Each reads the file and trains. Then it answers some users one at a time, and the tested ones at once.
ALS = """
import numpy as np, pyarrow.parquet as pq, scipy.sparse as sp, threadpoolctl
from implicit.als import AlternatingLeastSquares
threadpoolctl.threadpool_limits(1, "blas")
start, cpu = time.perf_counter(), time.process_time()
log = pq.read_table(args["log"], columns=["user", "item"])
matrix = sp.csr_matrix((np.ones(len(log), np.float32), (log["user"].to_numpy(), log["item"].to_numpy())))
del log
model = AlternatingLeastSquares(factors=128, iterations=15, num_threads=args["workers"])
model.fit(matrix, show_progress=False)
def ask(user): model.recommend(user, matrix[user], N=10)
def offers(users, k): return model.recommend(np.array(users), matrix[users], N=k)[0].tolist()
"""
OURS = """
import numpy as np
import graphembed as ge
ge.embed_items(args["warm_up"], workers=args["workers"])
start, cpu = time.perf_counter(), time.process_time()
model = ge.embed_items(args["log"], workers=args["workers"])
def ask(user): model.recommend(user, 10)
def offers(users, k): return [[item for item, _ in ranking] for ranking in model.recommend_batch(users, k)]
"""
QUERIES = """
seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
times = []
for user in args["users"][: args["timed"]]:
    start = time.perf_counter()
    ask(user)
    times.append(time.perf_counter() - start)
report(seconds=seconds, cpu=cpu, query_ms=1000 * float(np.median(times)), offers=offers(args["users"], args["k"]))
"""
HEADER = ["tool", "whole run, s", "CPU s", "peak memory, MB", "one query, ms", "recall at 20"]
FORMATS = (".1f", ".0f", ",.0f", ".2f", ".3f")


def run(bench):
    events = int(EVENTS * bench.scale)
    wanted = write_logs(bench, events)
    als = np.mean([measured(bench, ALS, "implicit", wanted) for _ in range(bench.seeds)], axis=0)
    ours = np.mean([measured(bench, OURS, None, wanted) for _ in range(bench.seeds)], axis=0)
    rows = [
        row("implicit ALS, 128 factors, 15 iterations", als),
        row("graphembed", ours),
        ["times ALS's", *(f"{ratio:.1f}" for ratio in ours / als)],
    ]
    bench.table(f"{events:,} simulated events, mean of {bench.seeds} runs", HEADER, rows)


def write_logs(bench, events):
    """Returns the new pairs that some users took after the log."""
    pd.DataFrame(shop_log(WARM_UP_EVENTS)).to_parquet(bench.work / "small.parquet")
    log = pd.DataFrame(shop_log(int(events * (1 + LATER_SHARE))), copy=False)
    log[:events].to_parquet(bench.work / "large.parquet")
    users = log.user[events:].drop_duplicates().sample(TESTED_USERS, random_state=0)
    pairs = log[log.user.isin(users)].drop_duplicates(["user", "item"])
    is_later = pairs.index >= events
    return pairs[is_later & pairs.user.isin(pairs.user[~is_later])][["user", "item"]].to_numpy()


def measured(bench, code, peer, wanted):
    users = pd.unique(wanted[:, 0])
    files = {"log": bench.work / "large.parquet", "warm_up": bench.work / "small.parquet"}
    took = bench.script(code + QUERIES, peer, users=users.tolist(), timed=TIMED_USERS, k=CUTOFF, **files)
    offers = np.column_stack([users.repeat(CUTOFF), np.ravel(took["offers"])])
    recall = recall_and_ndcg(offers, wanted, CUTOFF)[0]
    return took["seconds"], took["cpu"], took["peak_mb"], took["query_ms"], recall


def row(name, figures):
    return [name, *map(format, figures, FORMATS)]
