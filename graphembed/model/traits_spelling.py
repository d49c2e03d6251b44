"""A word's traits are its letter n-grams, as in fastText. Here they are fitted to the vectors after training."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.model.search import units
from graphembed.model.traits_growth import learnt, set_estimates, usual_length
from graphembed.model.traits_map import TraitMap, blended
from graphembed.readers.features_columns import categories
from graphembed.readers.features_table import WORD, Features
from walks.support.buffers import as_arrow, as_numpy, text_array
from walks.support.keys import Keys

LENGTHS = range(3, 7)
LONGEST = 40  # letters of a word that are read
RIDGE = 0.5
# A word that occurs this often is half trusted. Even the commonest take the least share from their spelling.
HALF_TRUSTED, LEAST_SHARE = 30, 0.25


def letters_of(words: Keys) -> Features:
    opening, closing, nothing = text_array(["<", ">", ""])
    cut = pc.utf8_slice_codeunits(pc.replace_substring(words.to_arrow(), "=", "-"), 0, LONGEST)
    marked = pc.binary_join_element_wise(opening, cut, closing, nothing)
    lengths, rows, grams = as_numpy(pc.utf8_length(marked)), [], []
    for length in LENGTHS:
        for start in range(lengths.max(initial=0) - length + 1):
            rows.append(np.flatnonzero(lengths >= start + length))
            grams.append(pc.utf8_slice_codeunits(marked.take(as_arrow(rows[-1])), start, start + length))
    parts = [categories("", np.concatenate(rows), pa.concat_arrays(grams), WORD)] if rows else []
    return Features.of(words, parts, {}, "the words")


def improve(model: Any) -> int:
    """Blend each word's vector with what its spelling predicts, and keep the map. Returns its number of n-grams."""
    known = learnt(model)
    trust = known * model.counts / (model.counts + HALF_TRUSTED)
    vectors = model.vectors - model.vectors[known].mean(axis=0)
    trait_map, predicted = TraitMap.fit(letters_of(model.keys), vectors, trust, RIDGE)
    model.vectors[known] = blended(vectors[known], units(predicted[known]), 1 - trust[known] * (1 - LEAST_SHARE))
    set_estimates(model, np.flatnonzero(~known), predicted[~known], known)
    model.parts = dict(model.parts) | trait_map.as_parts(None)
    return len(trait_map.table)


def spelt(model: Any, words: list[str]) -> np.ndarray:
    """Vectors from the letters alone, or zeros where the model has met none of a word's n-grams."""
    trait_map = TraitMap.stored_in(model, None)
    assert trait_map is not None
    return units(trait_map.predict(letters_of(Keys(words)))) * usual_length(model, learnt(model))
