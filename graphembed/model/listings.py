"""Listing vectors with their regions: search, ranking for a guest, and new listings. Imports no Numba."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.model.embedding import Embedding, as_list
from graphembed.model.search import units
from graphembed.options.queries import NEIGHBOURS, Ranking
from walks.support.buffers import codes_of
from walks.support.errors import InputError, check_number
from walks.support.keys import Keys

SKIP_WEIGHT = 0.25


class Listings(Embedding):
    """`columns["region"]` is text or null for each row. `columns["estimated"]` marks the vectors made by cold start."""

    def region(self, key: Hashable) -> str | None:
        row = self.keys.row(key)
        return self.columns["region"][row].as_py() if "region" in self.columns else None

    def similar(self, key: Any = None, k: int = NEIGHBOURS, *, same_region: bool = False, **options: Any) -> Ranking:
        """As `Embedding.similar`. `same_region` keeps to the key's region."""
        if same_region:
            beside, among = self.beside(key), options.get("among")
            options["among"] = beside if among is None else beside & self._rankable(None, among)
        return super().similar(key, k, **options)

    def beside(self, key: Hashable) -> np.ndarray:
        """Whether each row is in the key's region."""
        if (region := self._region_codes[self.keys.row(key)]) < 0:
            raise InputError(f"the region of {key!r} is not known; give it with --regions or with_listings")
        return self._region_codes == region

    def rank(
        self,
        candidates: Iterable[Hashable],
        *,
        clicks: Iterable[Hashable] = (),
        skips: Iterable[Hashable] = (),
        skip_weight: float = SKIP_WEIGHT,
    ) -> Ranking:
        """Every candidate, best first: its mean cosine to the clicks, less `skip_weight` times that to the skips.

        Clicks and skips that have no vector are passed over. Such candidates come last, with a score of -inf.
        """
        check_number("skip_weight", skip_weight, 0)
        candidates = list(dict.fromkeys(as_list(candidates)))
        tastes = []
        for weight, keys in ((1, clicks), (-skip_weight, skips)):
            rows = self._rows_with_vectors(as_list(keys))
            if len(known := rows[rows >= 0]):
                tastes.append(self._inverse_norms[known] @ self.vectors[known] * (weight / len(known)))
        if not tastes:
            raise InputError("rank needs at least one click or skip that the model has a vector for")
        rows = self._rows_with_vectors(candidates)
        scores = np.where(rows >= 0, self.vectors[rows] @ sum(tastes) * self._inverse_norms[rows], -np.inf)
        return sorted(zip(candidates, scores.tolist(), strict=True), key=itemgetter(1), reverse=True)

    def with_listings(self, listings: Any, **options: Any) -> "Listings":
        """A new model that also holds these listings. See `graphembed.model.listings.with_listings`."""
        return with_listings(self, listings, **options)

    @cached_property
    def _region_codes(self) -> np.ndarray:
        return codes_of(self.columns.get("region", pa.nulls(len(self), pa.string())))

    def _rows_with_vectors(self, keys: list[Hashable]) -> np.ndarray:
        rows = self.keys.find(keys)
        return rows if self.trained is None else np.where(self.trained[rows], rows, -1)


def with_listings(model: Embedding, listings: Any, **options: Any) -> Listings:
    """A model that records the listings' regions and attributes, with a vector for each that is new or untrained.

    That vector is the mean unit vector of the 3 most alike trained listings. `listings` and `options` are as for
    `read_listings`. Trained vectors keep their bits and their rows.
    """
    from graphembed.model.cold_start import estimate
    from graphembed.readers.listings import read_listings

    table = read_listings(listings, **options)
    keys, rows = joined_keys(model.keys, table, must_overlap="region" not in model.columns)
    columns = {name: grown(values, len(keys)) for name, values in model.columns.items()}
    places = np.full(len(keys), -1)
    places[rows] = np.arange(len(rows))
    for name, values in table.columns.items():
        columns[name] = _overlaid(values.take(pa.array(places, mask=places < 0)), columns.get(name))

    vectors = grown(model.vectors, len(keys))
    known = grown(np.ones(len(model), bool) if model.trained is None else model.trained, len(keys))
    if "estimated" in columns:
        known &= ~columns["estimated"]
    guesses = estimate(columns, known, units(vectors))
    columns["estimated"] = estimated = guesses.any(axis=1)
    vectors[estimated] = guesses[estimated]
    tables = grown(model.input_vectors, len(keys)), grown(model.context_vectors, len(keys))
    return Listings(
        keys, vectors, grown(model.counts, len(keys)), known | estimated, *tables, model.settings, model.report, columns
    )


def joined_keys(known: Keys, listings: Any, *, must_overlap: bool) -> tuple[Keys, np.ndarray]:
    """The log's keys and then the other listings, with each listing's row."""
    keys, rows = known.union(listings.keys, as_text=True)
    if must_overlap and rows.min() >= len(known):
        raise InputError(
            f"none of the listings, such as {listings.keys[0]!r}, is in the log, which has {known[0]!r}; "
            "put the log's items in their first column"
        )
    return keys, rows


def grown(values: Any, size: int) -> Any:
    """A copy of a column or table, filled up to `size` rows with nulls or zeros."""
    if isinstance(values, pa.Array):
        return pa.concat_arrays([values, pa.nulls(size - len(values), values.type)])
    return values if values is None else np.pad(values, [(0, size - len(values))] + [(0, 0)] * (values.ndim - 1))


def _overlaid(new: pa.Array, old: pa.Array | None) -> pa.Array:
    if old is None:
        return new
    if pa.types.is_floating(new.type) != pa.types.is_floating(old.type):  # amounts in one file and words in the other
        return pc.coalesce(new.cast(pa.string()), old.cast(pa.string()))
    return pc.coalesce(new, old.cast(new.type))
