"""Writing a corpus as text, one sequence on each line."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from graphembed.formats.replacing import replacing
from graphembed.formats.vectors import distinct_names, joined_text, refuse_keys
from graphembed.formats.word2vec import SPACE, with_spaces_replaced
from graphembed.tables.streams import Source
from walks.corpus import Corpus
from walks.support.buffers import as_arrow, text_array, text_bytes
from walks.support.keys import Keys
from walks.support.threads import streamed_map

PARTS_AT_ONCE = 1024


def write_sequences(
    path: Source, corpus: Corpus, replace_spaces: str | None = None, workers: int | None = None
) -> None:
    """In shuffled order, as a tool that trains on the file needs them."""
    names = corpus.keys.names()
    if replace_spaces is not None:
        names = with_spaces_replaced(names, replace_spaces)
    refuse_keys(names, f"^$|{SPACE}", "would not stay one word on a line; pass replace_spaces='_'")
    names = distinct_names(Keys(names), "rename one of them, or give replace_spaces= another character")

    def lines(start: int) -> pa.Buffer:
        chunk = corpus.take(corpus.shuffled(start, min(start + PARTS_AT_ONCE, corpus.parts)))
        words = pa.LargeListArray.from_arrays(as_arrow(chunk.offsets), names.take(as_arrow(chunk.rows)))
        return text_bytes(joined_text("", pc.binary_join(words, text_array([" "])[0]), "\n"))

    with replacing(path) as temporary, Path(temporary).open("wb") as file:
        file.writelines(streamed_map(lines, range(0, corpus.parts, PARTS_AT_ONCE), workers))
