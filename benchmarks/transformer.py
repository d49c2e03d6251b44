"""The CPU time that RecTools' SASRec needs to reach a hit rate of .09 on amazon_beauty's last items.

It takes up to an hour of one core, so it is run only when it is named.
"""

import json
import logging
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from protocols import last_item, read_events, recall_and_ndcg

# What RecTools' authors give for this data set (Tikhonovich et al., "eSASRec", RecSys 2025).
SETTINGS = {
    "n_factors": 64,
    "n_blocks": 1,
    "n_heads": 1,
    "dropout_rate": 0.2,
    "lr": 0.001,
    "batch_size": 128,
    "loss": "sampled_softmax",
    "n_negatives": 256,
    "session_max_len": 50,
}
TARGET, MOST_SECONDS = 0.09, 3600
CUTOFF = 10
SAMPLED_USERS = 10_000  # the hit rate's standard error is .003
KEEP_MEMORY = ["MALLOC_MMAP_MAX_=0", "MALLOC_TRIM_THRESHOLD_=4000000000"]  # or each batch pays for fresh pages


def run(bench):
    events = bench.data / "amazon_beauty" / "events.tsv.gz"
    output = bench.process("env", *KEEP_MEMORY, bench.python("rectools"), __file__, events)[1]
    epochs = [json.loads(line) for line in output.splitlines()[1:]]
    shown = epochs[:: -max(len(epochs) // 6, 1)][::-1]
    rows = ([each["epoch"], f"{each['cpu']:,.0f}", f"{each['hit_rate']:.3f} / {each['ndcg']:.3f}"] for each in shown)
    bench.table("SASRec on amazon_beauty's last items", ["epochs", "CPU s", "hit rate / NDCG at 10"], rows)


def as_dataset(events):
    """Its times are the places in the file, so that the events of one day keep their order."""
    import pandas as pd
    from rectools.dataset import Dataset

    places = pd.to_datetime(np.arange(len(events)), unit="s")
    columns = {"user_id": events[:, 0], "item_id": events[:, 1], "weight": 1.0, "datetime": places}
    return Dataset.construct(pd.DataFrame(columns))


def train(path):
    """Print the settings, and then a line of JSON after each epoch. Scoring is not counted as training."""
    import torch
    from pytorch_lightning import seed_everything
    from rectools.models import SASRecModel

    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # a softmax's tiny numbers would slow the CPU down
    seed_everything(0)
    split = last_item(read_events(path))
    wanted = np.random.default_rng(0).permutation(split.wanted)[:SAMPLED_USERS]
    training = as_dataset(split.train)
    history = as_dataset(split.history)
    model = SASRecModel(**SETTINGS)
    print(json.dumps(SETTINGS), flush=True)
    progress = {"epoch": 0, "cpu": 0.0, "hit_rate": 0.0}
    while progress["hit_rate"] < TARGET and progress["cpu"] < MOST_SECONDS:
        began = time.process_time()
        model.fit_partial(training, min_epochs=1, max_epochs=1)
        progress["cpu"] += time.process_time() - began
        progress["epoch"] += 1
        offers = model.recommend(wanted[:, 0], history, CUTOFF, filter_viewed=True, on_unsupported_targets="ignore")
        pairs = offers[["user_id", "item_id"]].to_numpy()
        progress["hit_rate"], progress["ndcg"] = recall_and_ndcg(pairs, wanted, CUTOFF)
        print(json.dumps(progress), flush=True)


if __name__ == "__main__":
    train(Path(sys.argv[1]))
