"""What training gives back, and the models that are made of it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphembed.engine.job import Job
from graphembed.engine.kernel.state import Tables
from graphembed.engine.start import Start
from graphembed.engine.tables import disk_zeros
from graphembed.models.embedding import Embedding
from walks.support.keys import Keys


@dataclass(frozen=True)
class Trained:
    keys: Keys
    tables: Tables  # padded to whole cache lines
    counts: np.ndarray
    trained: np.ndarray  # whether each row occurred beside another
    settings: dict[str, Any]
    biases: np.ndarray | None  # NCE's, as a model publishes them
    on_disk: bool  # as a cluster's tables are
    report: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, job: Job, tables: Tables, report: dict[str, Any]) -> "Trained":
        counts = job.frequencies.round().astype(np.int64)
        on_disk = job.settings.ray is not None
        biases = None if job.log_noise is None else tables.biases + job.log_noise
        return cls(job.corpus.keys, tables, counts, job.paired, job.recorded_settings(), biases, on_disk, report)

    @property
    def inputs(self) -> np.ndarray:
        return self.tables.inputs[:, : self.settings["dimensions"]]

    @property
    def contexts(self) -> np.ndarray:
        return self.tables.contexts[:, : self.settings["dimensions"]]

    def blank(self) -> np.ndarray:
        """A third table, of zeros, which takes no memory until it is written."""
        return disk_zeros(*self.inputs.shape) if self.on_disk else np.zeros(self.inputs.shape, np.float32)

    def model(self, vectors: np.ndarray | None = None) -> Embedding:
        """A model that shares these tables. Its vectors are input + context unless others are given."""
        vectors = np.add(self.inputs, self.contexts, out=self.blank()) if vectors is None else vectors
        arrays = vectors, self.counts, self.trained, self.inputs, self.contexts
        return Embedding(self.keys, *arrays, dict(self.settings), dict(self.report), biases=self.biases)

    def onward(self) -> Start:
        """The start of another run on the same keys, which overwrites these tables rather than copy them."""
        return Start(self.tables.inputs, self.tables.contexts, biases=self.biases, in_place=True)
