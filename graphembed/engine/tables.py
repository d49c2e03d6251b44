"""The two tables: their memory, their first values, and the model that holds them."""

import shutil
import tempfile
from typing import Any

import numpy as np

from graphembed.engine.job import Job
from graphembed.engine.kernel.modes import Mode
from graphembed.engine.kernel.state import Tables, aligned_zeros
from graphembed.engine.kernel.tiles import LINE
from graphembed.engine.memory import available_memory
from graphembed.model.embedding import Embedding
from graphembed.options.training import Settings
from walks.randomness import fraction, random_bits, stream
from walks.support.compiled import kernel
from walks.support.errors import InputError

# Input rows start this long: shorter ones spend the run on growing, and longer ones never lose their noise.
START_LENGTH = 0.1
COPIED_ROWS = 65_536


def padded(dimensions: int) -> int:
    return -(-dimensions // LINE) * LINE


def disk_zeros(rows: int, width: int) -> np.ndarray:
    """A table in a nameless temporary file, which goes when the table does."""
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, np.float32, "w+", shape=(rows, width)))


@kernel
def fill_random(table: np.ndarray, rows: np.ndarray, dimensions: int, length: float, seed: int) -> None:
    """Random directions that depend only on the seed and the row's number. Padding is zero, and stays so."""
    for i in range(len(rows)):
        state, squares = stream(seed, rows[i]), 0.0
        for column in range(dimensions):
            state, bits = random_bits(state)
            table[i, column] = fraction(bits) - 0.5
            squares += table[i, column] ** 2
        for column in range(dimensions):
            table[i, column] *= length / np.sqrt(squares)


def new_tables(job: Job, rows: np.ndarray) -> Tables:
    """Tables for these rows of the job, in ascending order: random, or as in its warm start."""
    dimensions = job.settings.dimensions
    inputs, contexts = (aligned_zeros(len(rows), padded(dimensions)) for _ in range(2))
    on_sphere = job.loss.mode == Mode.SAMPLED_SOFTMAX
    fill_random(inputs, rows, dimensions, 1.0 if on_sphere else START_LENGTH, job.seed - 1)
    if on_sphere:
        contexts[:] = inputs
    # NCE starts by predicting the noise distribution itself.
    biases = np.full(0 if job.log_noise is None else len(rows), -np.log(job.objective.k), np.float32)
    tables = Tables(inputs, job.scales[rows], contexts, job.scales[rows], biases)
    if job.start:
        model = job.start.model
        known = np.flatnonzero(model.trained[rows[rows < len(model)]])
        _copy_rows(model, rows, tables, known)
        if job.log_noise is not None:
            biases[known] = model.columns["bias"][rows[known]] - job.log_noise[rows[known]]
    return tables


def first_tables(job: Job, rows: np.ndarray, saved: Embedding | None) -> Tables:
    """New tables for these rows, or a checkpoint's, bit for bit."""
    tables = new_tables(job, rows)
    if saved is not None:
        _copy_rows(saved, rows, tables, np.arange(len(rows)))
        if len(tables.biases):
            tables.biases[:] = saved.columns["score_offset"][rows]
    return tables


def _copy_rows(model: Any, rows: np.ndarray, tables: Tables, places: np.ndarray) -> None:
    for block in np.array_split(places, len(places) // COPIED_ROWS + 1):
        tables.inputs[block, : model.dimensions] = model.input_vectors[rows[block]]
        tables.contexts[block, : model.dimensions] = model.context_vectors[rows[block]]


def recorded_settings(job: Job) -> dict[str, Any]:
    """The settings in force, as a model keeps them."""
    settings, objective = job.settings, job.objective
    return {name: getattr(settings, name) for name in ("dimensions", "window_size", "epochs", "cbow", "seed")} | {
        "loss": objective.name,
        "negative": objective.k,
        "noise_exponent": objective.exponent,
        "temperature": job.loss.temperature or None,
        "sample": float(job.sample),
        "learning_rate": job.learning_rate,
        "rate_exponent": settings.rate_exponent,
    }


def model_of(job: Job, tables: Tables) -> Embedding:
    dimensions = job.settings.dimensions
    shape = (len(tables.inputs), dimensions)
    return Embedding(
        job.corpus.keys,
        np.zeros(shape, np.float32) if job.settings.ray is None else disk_zeros(*shape),
        counts=job.frequencies.round().astype(np.int64),
        trained=job.paired,
        input_vectors=tables.inputs[:, :dimensions],
        context_vectors=tables.contexts[:, :dimensions],
        settings=recorded_settings(job),
        columns={} if job.log_noise is None else {"bias": tables.biases + job.log_noise},
    )


def check_memory(rows: int, settings: Settings) -> None:
    """With Ray the whole tables are on disk, where running out of room would end the process without a word."""
    needed = 4 * rows * (2 * padded(settings.dimensions) + settings.dimensions)
    need = f"three tables of {rows:,} rows and {settings.dimensions} dimensions need {needed / 1e9:.1f} GB"
    if settings.ray is not None:
        if needed > (free := shutil.disk_usage(folder := tempfile.gettempdir()).free):
            raise InputError(f"{need}, and {folder} has {free / 1e9:.1f} GB free; set TMPDIR to a larger disk")
    elif needed > (free := available_memory()):
        raise InputError(
            f"{need}, and this process may take {free / 1e9:.1f} GB more; lower dimensions=, or use a cluster with ray="
        )
