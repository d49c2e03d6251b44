"""One training run's fixed parts: its loss, what it knows of each row, and its chunks."""

import math
from collections import Counter
from typing import Any

import numpy as np

from graphembed.engine.kernel.block import NOISE_RING
from graphembed.engine.kernel.modes import Mode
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
from graphembed.engine.kernel.quantised import WORD
from graphembed.engine.kernel.spans import pack_spans
from graphembed.engine.kernel.state import KernelLoss
from graphembed.engine.kernel.tiles import TILE
from graphembed.engine.loss import resolve_loss
from graphembed.engine.row_statistics import Noise, Subsampling, deal_shards, default_sample, rate_scales
from graphembed.engine.schedule import Schedule
from graphembed.engine.start import Start
from graphembed.options.training import Settings
from walks.corpus import Chunk, Corpus
from walks.randomness import derive_seed
from walks.support.errors import InputError

# A run has this many chunks or more, so that the rate falls smoothly and shards take turns often.
FEWEST_CHUNKS = 64
# But planning one costs as much as training a thousand tokens, so a short run has only this many for each thread that
# takes whole chunks, or as many as give each thread this many tokens.
FEWEST_WAVES = 16
SMALLEST_CHUNK_TOKENS = 10_000
LARGEST_CHUNK_TOKENS = 250_000
# Multiply-adds in one chunk's scores: about a tenth of a second of training, which keeps Ctrl-C prompt.
LARGEST_CHUNK_WORK = 1e9
# Tiles that use each draw of noise.
NOISE_REUSE = 2
# The same for the sampled softmax. Its panel's copies of rows grow stale, and sooner where few rows take all the steps.
PANEL_REUSE = 4, 16
# CBOW has one context, but shares its negatives in a tile: it samples as many as a centre with this many.
CBOW_CONTEXTS = 3
# The sampled softmax steps only a sample of the negatives whose gradient is under this.
SMALL_GRADIENT = 0.2


class Job:
    """`counts` are those of an epoch. With a start's added, they set the noise, subsampling and rows' rates."""

    def __init__(
        self,
        corpus: Corpus,
        settings: Settings,
        counts: np.ndarray,
        schedule: Schedule,
        seed: int,
        start: Start | None = None,
    ) -> None:
        self.corpus = corpus
        self.settings = settings
        self.schedule = schedule
        self.seed = seed
        self.shards = schedule.shards
        self.start = start
        self.objective, self.terms = resolve_loss(settings)
        self.learning_rate = settings.learning_rate or self.objective.learning_rate
        if settings.cbow and corpus.stars:
            raise InputError("cbow=True needs sequences with windows, not a centre and its neighbours")
        self._measure_rows(counts)
        self.bound_terms = [term.bind(corpus, self.frequencies) for term in self.terms]

        length = counts.sum() / corpus.parts
        self.window = math.ceil(length) if corpus.stars else settings.window_size
        contexts = length - 1 if corpus.stars else min(self.window + 1, length)
        if settings.cbow:
            contexts = CBOW_CONTEXTS
        negatives = self.objective.sampled_negatives(contexts * schedule.pair_share, len(counts))
        self.loss = self._kernel_loss(negatives)
        self.noise_reuse = float(NOISE_REUSE)
        if self.loss.mode == Mode.SAMPLED_SOFTMAX:
            self.noise_reuse = float(np.clip(np.count_nonzero(self.noise.shares) / negatives, *PANEL_REUSE))

        self.tokens = counts.sum() * settings.epochs
        self.chunks_in_epoch = min(corpus.parts, math.ceil(counts.sum() / self._chunk_tokens(negatives, length)))
        self.chunks = self.chunks_in_epoch * settings.epochs

    def _measure_rows(self, counts: np.ndarray) -> None:
        settings = self.settings
        start = self.start
        self.frequencies = counts.copy()
        self.paired = np.zeros(len(counts), bool)
        if start and start.counts is not None:
            self.frequencies[: len(start.counts)] += start.counts
        if start and start.known is not None:
            self.paired[: len(start.known)] = start.known
        self.sample = default_sample(self.frequencies) if settings.sample is None else settings.sample
        self.keep, shares = Subsampling.of(self.frequencies, 0 if self.corpus.stars else self.sample)
        self.scales = rate_scales(shares, settings.rate_exponent)
        self.shard_of = deal_shards(shares, self.shards)
        if start and start.rate_multipliers is not None:
            self.scales *= start.rate_multipliers
        if start and start.counts is not None:
            # Old rows keep their shares of the noise. A new row's must match its share of these pairs, not of all time.
            known = np.flatnonzero(self.paired[: len(start.counts)] & (start.counts > 0))
            share_now = counts.sum() / self.frequencies.sum()
            counts = counts.copy()
            counts[known] = self.frequencies[known] * share_now
        self.noise = Noise.of(counts, self.objective.exponent, (self.frequencies > 0) & self.corpus.can_be_context())
        self.log_noise = self.noise.log_expected(self.objective.k) if self.objective.has_biases else None

    def _kernel_loss(self, negatives: int) -> KernelLoss:
        objective = self.objective
        cbow = bool(self.settings.cbow)
        on_sphere = objective.mode == Mode.SAMPLED_SOFTMAX
        return KernelLoss(
            mode=int(objective.mode),
            weight=float(objective.weight),
            nominal=float(objective.k),
            sampled=max(-(-negatives // self.schedule.turns), min(negatives, 64) if on_sphere else 1),
            temperature=float(getattr(objective, "temperature", 0)),
            small_gradient=SMALL_GRADIENT * objective.weight if on_sphere else 0.0,
            cbow=cbow,
            per_context=np.array([term.per_context and not cbow for term in self.terms], bool),
        )

    def _chunk_tokens(self, negatives: int, length: float) -> float:
        at_once = WORD if self.loss.mode == Mode.SAMPLED_SOFTMAX else 1
        targets = negatives / at_once + self.window + 8 * len(self.terms)
        work = targets * max(64, self.settings.dimensions) / (length if self.corpus.stars else 1)
        usual = max(self.tokens / FEWEST_CHUNKS, SMALLEST_CHUNK_TOKENS * self.schedule.owners)
        largest = min(LARGEST_CHUNK_TOKENS, LARGEST_CHUNK_WORK / work)
        return min(usual, largest, self.tokens / FEWEST_WAVES / self.schedule.sharers)

    def recorded_settings(self) -> dict[str, Any]:
        """The settings in force, as a model keeps them."""
        settings = self.settings
        objective = self.objective
        return {name: getattr(settings, name) for name in ("dimensions", "window_size", "epochs", "cbow", "seed")} | {
            "loss": objective.name,
            "negative": objective.k,
            "noise_exponent": objective.exponent,
            "temperature": self.loss.temperature or None,
            "sample": float(self.sample),
            "learning_rate": self.learning_rate,
            "rate_exponent": settings.rate_exponent,
        }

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
        if self.loss.mode == Mode.FULL_SOFTMAX:
            rows = np.arange(len(self.frequencies), dtype=np.int32)
        else:
            fresh = self.loss.sampled / self.noise_reuse
            rows = draw_noise(
                self.noise.aliases, int(centres / TILE * fresh) + self.shards * (self.loss.sampled + NOISE_RING), seed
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
