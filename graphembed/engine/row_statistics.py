"""What a run derives from each row's frequency: subsampling, the row's rate, its shard and the noise distribution."""

from typing import NamedTuple

import numpy as np

from walks.randomness import alias_table

DEFAULT_SAMPLE = 1e-3
LARGEST_SCALE = 4.0


class Subsampling(NamedTuple):
    """word2vec's subsampling of frequent rows."""

    keep: np.ndarray  # each row's chance to be kept, out of 2^32 - 1
    shares: np.ndarray  # each row's share of the tokens that are kept

    @classmethod
    def of(cls, frequencies: np.ndarray, threshold: float) -> "Subsampling":
        """A threshold of 0 keeps everything."""
        shares = frequencies / frequencies.sum()
        rarity = (threshold or 1) / np.where(frequencies > 0, shares, 1)
        keep = np.minimum(1, np.sqrt(rarity) + rarity)
        return cls((keep * 0xFFFFFFFF).astype(np.uint32), shares * keep / (shares @ keep))


class Noise(NamedTuple):
    """The distribution of negatives."""

    shares: np.ndarray
    aliases: np.ndarray

    @classmethod
    def of(cls, frequencies: np.ndarray, exponent: float, drawable: np.ndarray) -> "Noise":
        shares = np.where(drawable, frequencies, 1) ** exponent * drawable
        shares /= shares.sum()
        return cls(shares, alias_table(shares.astype(np.float32), np.array([0, len(shares)])))

    def log_expected(self, draws: int) -> np.ndarray:
        """log(k Q), which NCE takes from each score."""
        return np.log(draws * np.maximum(self.shares, 1e-30)).astype(np.float32)


def default_sample(frequencies: np.ndarray) -> float:
    """Only rows well above the mean frequency are subsampled, so that a small corpus is not thrown away."""
    return max(DEFAULT_SAMPLE, 1 / np.count_nonzero(frequencies))


def rate_scales(shares: np.ndarray, exponent: float) -> np.ndarray:
    """Rare rows take longer steps and frequent ones shorter, relative to the row of a typical token."""
    logs = np.log(np.maximum(shares, 1e-300))
    return np.minimum(LARGEST_SCALE, np.exp(exponent * (shares @ logs - logs))).astype(np.float32)


def deal_shards(shares: np.ndarray, shards: int) -> np.ndarray:
    """Deal rows to shards back and forth in order of frequency, which evens out both their work and their size."""
    shard_of = np.zeros(len(shares), np.uint8)
    if shards > 1:
        turn = np.arange(len(shares)) % (2 * shards)
        shard_of[np.argsort(-shares, kind="stable")] = np.minimum(turn, 2 * shards - 1 - turn)
    return shard_of
