"""A training run from start to end: choose the schedule, go through the chunks, and wrap up the tables."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Protocol

import numpy as np

from graphembed.console import Console
from graphembed.embedding import Embedding
from graphembed.engine.checkpoint import Checkpoints
from graphembed.engine.cluster.connection import WorkerLostError, connected
from graphembed.engine.job import Job, WarmStart, can_shard
from graphembed.engine.state import Tables
from graphembed.engine.tables import as_model, check_memory, first_tables
from graphembed.engine.threaded import threads
from graphembed.settings import MAX_WORKERS, Settings, names_of, split_options
from walks.corpus import Corpus
from walks.errors import InputError
from walks.randomness import derive_seed
from walks.threads import available_cores

# Unless told how many, a run takes no more workers than have this much to do.
TOKENS_FOR_A_WORKER = 200_000
# Each row is visited up to once for each shard, so beyond this many an unseeded run shares rows instead.
MOST_UNSEEDED_SHARDS = 4
# Threads that share tables larger than this seldom want the same row, and are faster so.
LARGEST_UNSEEDED_SHARDED_FLOATS = 8_000_000
# A run on a cluster gives up after losing workers this often without reaching a new checkpoint.
MOST_ATTEMPTS = 3


class Runner(Protocol):
    """Where the blocks of the schedule run."""

    wave: int  # chunks in one call of `run`

    def run(self, numbers: range) -> list[np.ndarray]:
        """Train these chunks, and return the (loss, weight) of each term in each."""

    def tables(self) -> Tables:
        """The whole tables as they are now."""


# Starts a runner for a job, from a number of chunks done and the checkpoint that holds them.
Launch = Callable[[Job, int, Embedding | None], AbstractContextManager[Runner]]


def train(corpus: Corpus, **options: Any) -> Embedding:
    """Train vectors on a corpus. The options are the fields of `Settings`; the vectors are input + context."""
    if not isinstance(corpus, Corpus):
        raise InputError(f"train takes a corpus from random_walks or path_walks, not a {type(corpus).__name__}")
    (given,) = split_options(options, names_of(Settings))
    return with_summed_vectors(fit(corpus, Settings(**given)))


def with_summed_vectors(model: Embedding) -> Embedding:
    model.vectors = np.add(model.input_vectors, model.context_vectors, out=model.vectors)  # type: ignore[arg-type]
    return model


def workers_for(settings: Settings, tokens: float = np.inf) -> int:
    return settings.workers or int(max(1, min(available_cores(), MAX_WORKERS, tokens / TOKENS_FOR_A_WORKER)))


def fit(corpus: Corpus, settings: Settings, start: WarmStart | None = None) -> Embedding:
    """The two trained tables. `vectors` is left as zeros, which take no memory yet, for the caller to fill."""
    console, began = Console(settings.verbose), time.perf_counter()
    if corpus.parts == 0:
        raise InputError("there is nothing to train on: the corpus is empty")
    check_memory(len(corpus.keys), settings)
    with connected(settings):
        counts = corpus.counts(workers_for(settings))
        if counts.sum() <= corpus.parts:
            raise InputError("there is nothing to train on: no sequence has two keys in it")
        shards, launch = _schedule(settings, counts.sum() * settings.epochs, len(counts), console)
        job = Job(corpus, settings, counts, shards, derive_seed(settings.seed), start)
        model = _outlasting_workers(job, launch, console)
    model.report["seconds"] = time.perf_counter() - began
    losses = ", ".join(f"{name} {loss:.3f}" for name, loss in model.report["terms"].items())
    console.say(f"Trained on {job.tokens:,.0f} tokens in {model.report['seconds']:.1f} s; mean loss: {losses}")
    return model


def _outlasting_workers(job: Job, launch: Launch, console: Console) -> Embedding:
    """After a cluster loses a worker, go back to the last checkpoint, or else to the start."""
    checkpoints, failures = Checkpoints(job, console), Counter[int]()
    while True:
        try:
            return _go_through_chunks(job, launch, checkpoints, console)
        except WorkerLostError as error:
            if checkpoints.stopping:  # the signal reached the workers too
                raise KeyboardInterrupt from None
            failures[checkpoints.saves] += 1
            if failures[checkpoints.saves] == MOST_ATTEMPTS:
                advice = "see the cluster's logs for lack of memory, and save more often with --checkpoint"
                raise WorkerLostError(f"{error} {MOST_ATTEMPTS} times in a row; {advice}") from error
            console.say(f"Starting new workers: {error}")


def _go_through_chunks(job: Job, launch: Launch, checkpoints: Checkpoints, console: Console) -> Embedding:
    progress, saved = checkpoints.resume()
    launching = launch(job, progress.done, saved)
    del saved  # lets go of its file
    with launching as runner:
        with checkpoints.guarding(), console.bar("training", job.tokens, "tokens") as bar:
            bar.update(job.tokens * progress.done / job.chunks)
            while progress.done < job.chunks:
                numbers = range(progress.done, min(progress.done + runner.wave, job.chunks))
                progress.record(runner.run(numbers))
                bar.set_postfix_str(f"loss {progress.recent_loss:.3f}", refresh=False)
                bar.update(job.tokens * len(numbers) / job.chunks)
                checkpoints.save_if_due(runner.tables, progress)
        model = as_model(job, runner.tables())
    model.report = progress.report(job)
    return model


def _schedule(settings: Settings, tokens: float, rows: int, console: Console) -> tuple[int, Launch]:
    """The number of shards, and what runs them."""
    workers, seeded = workers_for(settings, tokens), settings.seed is not None
    if settings.ray is not None:
        from graphembed.engine.cluster.layout import deal_cores, machine_cores
        from graphembed.engine.cluster.ring import ring

        layout = deal_cores(machine_cores(), settings.workers)[:MAX_WORKERS]
        apart = seeded or (sum(layout) <= MOST_UNSEEDED_SHARDS and layout[0] == layout[-1])
        shards = len(layout) * (min(layout[-1], MAX_WORKERS // len(layout)) if apart else 1)
        console.say(f"Training on Ray: {len(layout)} actors, {sum(layout)} cores, {shards} shards")
        return shards, partial(ring, len(layout))
    if seeded and workers > 1 and not can_shard(settings):
        console.say("With a seed, CBOW and the full softmax use one thread. Leave the seed out to use every core.")
        workers = 1
    crowded = workers <= MOST_UNSEEDED_SHARDS and rows * settings.dimensions <= LARGEST_UNSEEDED_SHARDED_FLOATS
    shards = workers if can_shard(settings) and (seeded or crowded) else 1
    return shards, lambda job, _, saved: threads(job, first_tables(job, np.arange(len(job.scales)), saved), workers)
