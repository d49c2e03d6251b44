"""The two tables: their memory and their first values."""

import numpy as np

from graphembed.engine.job import Job
from graphembed.engine.kernel import Tables
from graphembed.engine.objectives import NCE
from graphembed.engine.rows import BLOCK, CACHE_LINE_FLOATS
from walks.compiled import kernel
from walks.randomness import fraction, random_bits, stream

# Input rows start this long. word2vec's start is 16 times shorter, and spends its first steps on growing.
START_LENGTH = 0.4


def padded(dimensions: int) -> int:
    return -(-dimensions // BLOCK) * BLOCK


def aligned_zeros(rows: int, width: int) -> np.ndarray:
    """Rows that start on cache lines. NumPy asks for huge pages for large arrays."""
    memory = np.zeros(rows * width + CACHE_LINE_FLOATS, np.float32)
    start = -(memory.ctypes.data // 4) % CACHE_LINE_FLOATS
    return memory[start : start + rows * width].reshape(rows, width)


@kernel
def fill_random(table: np.ndarray, rows: np.ndarray, dimensions: int, length: float, seed: int) -> None:
    """Random directions that depend only on the seed and the row's number. Padding stays zero, and so does all along."""
    for i in range(len(rows)):
        state, squares = stream(seed, rows[i]), 0.0
        for column in range(dimensions):
            state, bits = random_bits(state)
            table[i, column] = fraction(bits) - 0.5
            squares += table[i, column] ** 2
        for column in range(dimensions):
            table[i, column] *= length / np.sqrt(squares)


def log_noise(job: Job) -> np.ndarray:
    """log(k Q), which NCE takes from each score. The kernel's biases include it."""
    return np.log(job.objective.k * np.maximum(job.noise_shares, 1e-30)).astype(np.float32)


def new_tables(job: Job, rows: np.ndarray) -> Tables:
    """Untrained tables for these rows of the job."""
    dimensions = job.settings.dimensions
    inputs, contexts = (aligned_zeros(len(rows), padded(dimensions)) for _ in range(2))
    fill_random(inputs, rows, dimensions, 1.0 if job.rule.temperature else START_LENGTH, job.seed - 1)
    if job.rule.temperature:
        contexts[:] = inputs
    # NCE starts by predicting the noise distribution itself.
    biases = np.full(len(rows) if isinstance(job.objective, NCE) else 0, -np.log(job.objective.k), np.float32)
    return Tables(inputs, job.scales[rows], contexts, job.scales[rows], biases)
