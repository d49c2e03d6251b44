"""Which suffix means which format."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphembed.formats import model_file, vector_tables, word2vec
from graphembed.formats.vectors import Fields
from graphembed.tables.streams import Source
from walks.support.keys import Keys


class Format(NamedTuple):
    read: Callable[[Source, str | None], Fields]  # given a path and an encoding
    write: Callable[[Path, Keys, np.ndarray], None] | None  # None where one file of vectors is not the whole job
    check_keys: Callable[[Keys], None] = lambda keys: None


def _delimited(separator: str) -> Format:
    read = vector_tables.read_vector_table
    write = vector_tables.write_vector_table
    return Format(partial(read, separator=separator), partial(write, separator=separator))


def _always_unicode(read: Callable[[Source], Fields]) -> Callable[[Source, str | None], Fields]:
    return lambda path, _: read(path)


MODEL = Format(_always_unicode(model_file.read_model), None, model_file.check_keys)
PROJECTOR = Format(_always_unicode(vector_tables.read_projector), None, vector_tables.check_projector_keys)
WORD2VEC_TEXT = Format(word2vec.read_word2vec_text, word2vec.write_text, word2vec.check_keys)
FORMATS = {
    ".arrow": MODEL,
    # The last two are how the READMEs of node2vec and DeepWalk name their output.
    **dict.fromkeys((".emb", ".vec", ".txt", ".emd", ".embeddings"), WORD2VEC_TEXT),
    ".bin": Format(word2vec.read_word2vec_binary, word2vec.write_binary, word2vec.check_keys),
    ".parquet": Format(_always_unicode(vector_tables.read_parquet), vector_tables.write_parquet),
    ".tsv": _delimited("\t"),
    ".csv": _delimited(","),
    ".npz": Format(_always_unicode(vector_tables.read_npz), vector_tables.write_npz, vector_tables.check_npz_keys),
    ".projector": PROJECTOR,
}
