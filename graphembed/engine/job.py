"""One training run's fixed parts: its loss, what it knows of each row, and its chunks."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphembed.engine.kernel.block import NOISE_RING
from graphembed.engine.kernel.plan import (
    FIELDS,
    Lists,
    Plan,
    draw_noise,
    mark_paired,
    sort_by_shard,
    subsample,
    tile_centres,
)
from graphembed.engine.kernel.spans import pack_spans
from graphembed.engine.kernel.state import Rule
from graphembed.engine.kernel.tiles import TILE
from graphembed.engine.loss import resolve_loss
from graphembed.engine.objectives import MAX_SOFTMAX_ROWS, Softmax
from graphembed.engine.schedule import Schedule
from graphembed.options.training import Settings
from walks.corpus import Chunk, Corpus
from walks.randomness import alias_table, derive_seed
from walks.support.errors import InputError

DEFAULT_SAMPLE = 1e-3
LARGEST_SCALE = 4.0
# A run has at least this many chunks, so that the rate falls smoothly and blocks take turns often.
FEWEST_CHUNKS = 64
LARGEST_CHUNK_TOKENS = 250_000
# Multiply-adds in one chunk's scores: about a tenth of a second of training, which keeps Ctrl-C prompt.
LARGEST_CHUNK_WORK = 1e9
# Tiles that meet each draw of noise.
NOISE_REUSE = 2
SOFTMAX_NOISE_REUSE = 4
# CBOW has one context, but shares its negatives in a tile: it meets as many as a centre with this many.
CBOW_CONTEXTS = 3
FAINT_GRADIENT = 0.3


@dataclass(frozen=True)
class WarmStart:
    """Go on from a model whose keys are the corpus's first rows."""

    model: Any
    pace: np.ndarray  # each row of the corpus learns at this share of its usual rate


class Job:
    """`counts` are those of an epoch. With a warm start's added, they set the noise, subsampling and rows' rates."""

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        counts: np.ndarray,
        schedule: Schedule,
        seed: int,
        start: WarmStart | None = None,
    ) -> None:
        self.corpus, self.settings, self.schedule, self.seed = corpus, settings, schedule, seed
        self.shards = schedule.shards
        self.start, self.frequencies, self.paired = start, counts.copy(), np.zeros(len(counts), bool)
        frequencies = self.frequencies
        if start:
            frequencies[: len(start.model)] += start.model.counts
            self.paired[: len(start.model)] = start.model.trained
        self.objective, self.terms = objective, terms = resolve_loss(settings)
        self.exact = isinstance(objective, Softmax)
        if self.exact and len(counts) > MAX_SOFTMAX_ROWS:
            raise InputError(f"the full softmax takes at most {MAX_SOFTMAX_ROWS:,} keys, not {len(counts):,}: try nce")
        if settings.cbow and corpus.stars:
            raise InputError("CBOW needs sequences with windows, not a centre and its neighbours")
        self.bound_terms = [term.bind(corpus, frequencies) for term in terms]
        self.learning_rate = settings.learning_rate or objective.learning_rate

        present = frequencies > 0
        shares = frequencies / frequencies.sum()
        # By default only rows well above the mean frequency are thinned, so that a small corpus is not thrown away.
        self.sample = max(DEFAULT_SAMPLE, 1 / present.sum()) if settings.sample is None else settings.sample
        rarity = (self.sample if self.sample and not corpus.stars else 1) / np.where(present, shares, 1)
        keep = np.minimum(1, np.sqrt(rarity) + rarity)
        self.keep = (keep * 0xFFFFFFFF).astype(np.uint32)
        seen = shares * keep / (shares @ keep)
        self.scales = _row_scales(seen, settings.rate_exponent)
        if start:
            self.scales *= start.pace
        self.shard_of = _deal(seen, self.shards)
        if start:
            # Old rows keep their shares of the noise. A new row's must match its share of these pairs, not of all time.
            known = np.flatnonzero(start.model.trained & (start.model.counts > 0))
            frequencies = counts.copy()
            frequencies[known] = self.frequencies[known] * (counts.sum() / self.frequencies.sum())
        self.noise_shares = np.where(present, frequencies, 1) ** objective.exponent * (
            present & corpus.can_be_context()
        )
        self.noise_shares /= self.noise_shares.sum()
        self.aliases = alias_table(self.noise_shares.astype(np.float32), np.array([0, len(counts)]))

        length = counts.sum() / corpus.parts
        self.window = math.ceil(length) if corpus.stars else settings.window_size
        contexts = CBOW_CONTEXTS if settings.cbow else length - 1 if corpus.stars else min(self.window + 1, length)
        met = len(counts) if self.exact else objective.met(contexts * schedule.pair_share)
        temperature = getattr(objective, "temperature", 0.0)
        self.rule = Rule(
            weight=float(objective.weight),
            negatives=float(objective.k),
            met=max(-(-met // schedule.turns), min(met, 64) if temperature else 1),
            by_softmax=self.exact or temperature > 0,
            temperature=float(temperature),
            faint=FAINT_GRADIENT * objective.weight if temperature else 0.0,
            cbow=bool(settings.cbow),
            per_context=np.array([term.per_context and not settings.cbow for term in terms], bool),
        )

        work = (met + self.window + 8 * len(terms)) * max(64, settings.dimensions) / (length if corpus.stars else 1)
        self.tokens = counts.sum() * settings.epochs
        tokens = min(self.tokens / FEWEST_CHUNKS, LARGEST_CHUNK_TOKENS, LARGEST_CHUNK_WORK / work)
        self.chunks_in_epoch = min(corpus.parts, math.ceil(counts.sum() / tokens))
        self.chunks = self.chunks_in_epoch * settings.epochs

    def term_names(self) -> list[str]:
        seen: Counter[str] = Counter()
        names = []
        for name in (self.objective.name, *(term.name for term in self.terms)):
            seen[name] += 1
            names.append(name if seen[name] == 1 else f"{name}-{seen[name]}")
        return names

    def rate(self, chunks_done: float) -> float:
        """Sampled pairs take longer steps, by the square root that leaves the noise of all the steps as it was."""
        return self.learning_rate * (1 - chunks_done / self.chunks) / math.sqrt(self.schedule.pair_share)

    def plan(self, number: int) -> Plan:
        """Make chunk `number` of the run. It depends on nothing but the job and that number."""
        epoch, index = divmod(number, self.chunks_in_epoch)
        start, stop = (self.corpus.parts * i // self.chunks_in_epoch for i in (index, index + 1))
        chunk = self.corpus.take(self.corpus.shuffled(start, stop, derive_seed(self.seed, epoch)), epoch)
        seed = derive_seed(self.seed, epoch, index + 1)
        kept, offsets = subsample(chunk.rows, chunk.offsets, self.keep, seed)
        chunk = Chunk(kept, offsets, chunk.sequences)
        mark_paired(chunk.rows, chunk.offsets, self.paired)

        centres = tokens = Lists(*sort_by_shard(chunk.rows, self.shard_of, self.shards))
        if self.corpus.stars:
            starts, rows, order = sort_by_shard(chunk.rows[chunk.offsets[:-1]], self.shard_of, self.shards)
            centres = Lists(starts, rows, chunk.offsets[order].astype(np.int32))
        weights = np.ones(len(chunk.sequences), np.float32)
        if self.corpus.weights is not None:
            weights = self.corpus.weights[chunk.sequences]
        return Plan(
            tile_centres(centres, chunk.offsets, weights, self.window, self.corpus.stars, seed),
            tokens._replace(values=tokens.values.astype(np.float32)),
            self._noise(len(centres.rows), seed),
            self._spans(chunk, seed),
        )

    def _noise(self, centres: int, seed: int) -> Lists:
        if self.exact:
            rows = np.arange(len(self.frequencies), dtype=np.int32)
        else:
            fresh = self.rule.met / (SOFTMAX_NOISE_REUSE if self.rule.by_softmax else NOISE_REUSE)
            rows = draw_noise(
                self.aliases, int(centres / TILE * fresh) + self.shards * (self.rule.met + NOISE_RING), seed
            )
        starts, rows, _ = sort_by_shard(rows, self.shard_of, self.shards)
        return Lists(starts, rows, np.diff(starts) / len(rows))

    def _spans(self, chunk: Chunk, seed: int) -> Lists:
        parts = [Lists(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty((0, FIELDS), np.float32))]
        for number, (term, bound) in enumerate(zip(self.terms, self.bound_terms, strict=True)):
            spans = bound.spans(chunk, seed + number + 1)
            starts, rows, order = sort_by_shard(spans.rows, self.shard_of, self.shards)
            labels, weights = (np.full(len(rows), values, np.float32) for values in (spans.labels, spans.weights))
            values = pack_spans(spans.first, spans.last, labels, weights * np.float32(term.weight), starts, order)
            parts.append(Lists(starts[1:] + parts[-1].starts[-1], rows, values))
        return Lists(*map(np.concatenate, zip(*parts, strict=True)))


def _row_scales(shares: np.ndarray, exponent: float) -> np.ndarray:
    """Rare rows take longer steps and frequent ones shorter, relative to the row of a typical token."""
    logs = np.log(np.maximum(shares, 1e-300))
    return np.minimum(LARGEST_SCALE, np.exp(exponent * (shares @ logs - logs))).astype(np.float32)


def _deal(shares: np.ndarray, shards: int) -> np.ndarray:
    """Deal rows to shards back and forth in order of frequency, which evens out both their work and their size."""
    turn = np.arange(len(shares)) % (2 * shards)
    shard_of = np.empty(len(shares), np.uint8)
    shard_of[np.argsort(-shares, kind="stable")] = np.minimum(turn, 2 * shards - 1 - turn)
    return shard_of
