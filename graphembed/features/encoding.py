"""From features to sparse rows in which keys that are alike have a large inner product."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from graphembed.data.features import CATEGORY, COORDINATE, NUMBER, WORD, Entries, Features, column_codes
from graphembed.formats.typed_values import storable
from graphembed.support.sparse import entry_rows
from walks.support.buffers import as_arrow, as_numpy, text_array
from walks.support.keys import Keys

# A number is shared between the two nearest of this many bands, and again between the two nearest of three.
KNOTS = 9
# A place is in one cell of each of these grids, which are this many degrees wide: from 500 m to 2,000 km.
CELLS = 0.005 * 2.0 ** np.arange(13)
# A coordinate keeps its spread unless that is this many times above or below the median one.
SPREAD_RANGE = 3
MOST_PAIRED = 10  # a key with more categories than this has no pairs, whose number grows with the square


@storable
@dataclass(frozen=True, eq=False)
class Encoder:
    """Weighs features by rarity (TF-IDF), and lets every column of the features count the same."""

    names: Keys  # of the features that it makes
    weights: np.ndarray
    columns: np.ndarray  # for each of those, a number for the column that it comes from
    measures: Keys  # the names of numbers and coordinates
    knots: np.ndarray  # a row for each: a number's quantiles, or a coordinate's mean and scale
    paired: bool  # whether two features together, as in a cheap villa, are one more

    @classmethod
    def fit(cls, features: Features, known: np.ndarray, paired: bool = False) -> tuple["Encoder", sp.csr_array]:
        """An encoder for the features of the rows marked `known`, and what it makes of all the rows."""
        encoder = cls(Keys([]), np.empty(0), np.empty(0), *_knots(features, known), paired)
        plain = encoder._expanded(features)
        is_of_known = known[entry_rows(plain.values)]
        holders = np.bincount(plain.values.indices[is_of_known], minlength=len(plain.names))
        # One key's word teaches nothing, but one listing may be all of a region.
        kept = holders > (plain.feature_types == WORD)
        weights = np.log((1 + known.sum()) / (1 + holders[kept]), dtype=np.float32) + 1
        names = plain.names.filter(as_arrow(kept))
        encoder = replace(
            encoder, names=Keys(names), weights=weights, columns=column_codes(names, plain.feature_types[kept])
        )
        return encoder, encoder._weighted(plain.values, np.where(kept, kept.cumsum() - 1, -1))

    def encode(self, features: Features) -> sp.csr_array:
        """A row for each key. Features that the encoder has not met are passed over."""
        plain = self._expanded(features)
        return self._weighted(plain.values, self.names.find(plain.names))

    def _weighted(self, values: sp.csr_array, places: np.ndarray) -> sp.csr_array:
        """The features of each column make a vector of the same length, and a row with every column has length 1."""
        places = places.astype(np.int32)[values.indices]
        data = values.data * np.append(self.weights, np.float32(0))[places]  # an unknown feature, at -1, weighs 0
        matrix = sp.csr_array((data, places.clip(0), values.indptr.copy()), (values.shape[0], max(len(self.names), 1)))
        matrix.eliminate_zeros()
        column_count = self.columns.max(initial=0) + 1
        cells = entry_rows(matrix)  # a cell is one key's features of one column
        if column_count > 1:
            cells = np.unique(cells * np.int64(column_count) + self.columns[matrix.indices], return_inverse=True)[1]
        squares = np.bincount(cells, np.square(matrix.data, dtype=float))
        matrix.data /= np.sqrt(column_count * squares).astype(np.float32)[cells]
        return matrix

    def _expanded(self, features: Features) -> Features:
        """Counts on a logarithmic scale, numbers as bands, places as cells, and coordinates centred."""
        counted = features.feature_types <= WORD
        counts = features.values if counted.all() else features.values[:, counted]
        counts = sp.csr_array((np.log2(1 + counts.data), counts.indices, counts.indptr), counts.shape)
        plain = replace(
            features,
            values=counts,
            names=features.names.filter(as_arrow(counted)),
            feature_types=features.feature_types[counted],
        )
        categories = np.flatnonzero(plain.feature_types == CATEGORY)
        if not counted.all():
            plain = _beside(plain, list(self._measured(features)))
        return _beside(plain, [_pairs(plain, categories)]) if self.paired else plain

    def _measured(self, features: Features) -> Iterator[Entries]:
        places = self.measures.find(features.names)
        numbers = np.flatnonzero((features.feature_types == NUMBER) & (places >= 0))
        names = features.names.take(numbers).to_pylist()
        values = features.values[:, numbers].tocsc()
        given = {
            name: (values.indices[start:stop], values.data[start:stop])
            for name, start, stop in zip(names, values.indptr, values.indptr[1:], strict=False)
        }
        if "latitude" in given and "longitude" in given:
            yield _cells(given.pop("latitude"), given.pop("longitude"))
        for name, (rows, cells) in given.items():
            yield _bands(name, rows, cells, self.knots[self.measures.row(name)])
        axes = np.flatnonzero((features.feature_types == COORDINATE) & (places >= 0))
        if len(axes):
            entries = features.values[:, axes].tocoo()
            means, scales = self.knots[places[axes], :2].T
            centred = (entries.data - means[entries.col]) * scales[entries.col]
            yield Entries(entries.row, entries.col, centred, features.names.take(axes), COORDINATE)


def _knots(features: Features, known: np.ndarray) -> tuple[Keys, np.ndarray]:
    """An encoder's `measures` and `knots`."""
    measured = np.flatnonzero(features.feature_types >= NUMBER)
    values = features.values[:, measured][known].tocsc()
    feature_types = features.feature_types[measured]
    knots = np.zeros((len(measured), KNOTS), np.float32)
    for at in np.flatnonzero(np.diff(values.indptr)):
        cells = values.data[values.indptr[at] : values.indptr[at + 1]].astype(float)
        if feature_types[at] == NUMBER:
            knots[at] = np.quantile(cells, np.linspace(0, 1, KNOTS))
        else:  # a coordinate that most keys lack is 0 for them, so it is not centred
            mean = cells.mean() * (2 * len(cells) > np.diff(values.indptr).max())
            knots[at, :2] = mean, np.sqrt(np.mean((cells - mean) ** 2))
    varied = (feature_types == COORDINATE) & (knots[:, 1] > 0)
    if varied.any():
        spreads = knots[varied, 1]
        usual = np.median(spreads)
        knots[varied, 1] = (spreads / usual).clip(1 / SPREAD_RANGE, SPREAD_RANGE) / spreads
    return Keys(features.names.take(measured)), knots


def _bands(name: str, rows: np.ndarray, values: np.ndarray, knots: np.ndarray) -> Entries:
    distinct, places = np.unique(knots, return_inverse=True)
    ranks = np.interp(values, distinct, np.bincount(places, np.linspace(0, 1, KNOTS)) / np.bincount(places))
    ranks = (ranks + np.interp(values, distinct[[0, -1]], [0, 1])) / 2  # ranks alone would hide wide gaps
    codes = []
    shares = []
    for first, count in ((0, KNOTS), (KNOTS, 3)):
        below = np.minimum(ranks * (count - 1), count - 2).astype(int)
        codes += [first + below, first + below + 1]
        shares += [1 - (ranks * (count - 1) - below), ranks * (count - 1) - below]
    names = text_array([f"{name}=band {at}" for at in range(KNOTS + 3)])
    return Entries(np.tile(rows, 4), np.concatenate(codes), np.concatenate(shares), names, CATEGORY)


def _cells(latitudes: tuple[np.ndarray, np.ndarray], longitudes: tuple[np.ndarray, np.ndarray]) -> Entries:
    rows, here, there = np.intersect1d(latitudes[0], longitudes[0], return_indices=True)
    grids = np.arange(len(CELLS))[:, None]
    # Each grid is shifted, so that no border runs through all of them.
    north, east = (
        ((degrees + 360) % 360 / CELLS[:, None] + grids * 0.382).astype(np.int64)
        for degrees in (latitudes[1][here].astype(float), longitudes[1][there].astype(float))
    )
    cells, codes = np.unique(((grids << 40) + (north << 20) + east).ravel(), return_inverse=True)
    names = _joined("place=", as_arrow(cells).cast(pa.large_string()))
    return Entries(np.tile(rows, len(CELLS)), codes, np.ones(len(codes)), names, WORD)


def _pairs(plain: Features, categories: np.ndarray) -> Entries:
    """Each of a key's categories with each of its other categories and bands."""
    partners = np.flatnonzero(plain.feature_types == CATEGORY)
    firsts = plain.values[:, categories].tocoo()
    seconds = plain.values[:, partners]
    few = (np.bincount(firsts.row, minlength=len(plain.keys)) <= MOST_PAIRED)[firsts.row]
    met = seconds[firsts.row[few]].tocoo()  # a row for each category of each key
    rows = firsts.row[few][met.row]
    first = categories[firsts.col[few]][met.row]
    second = partners[met.col]
    # Categories go in the order of their names, which is the same in every file, and bands after them.
    order = np.full(len(plain.names), len(plain.names))
    order[categories] = as_numpy(pc.rank(plain.names.take(categories))) - 1
    kept = order[first] < order[second]
    pairs, codes = np.unique(first[kept] * len(order) + second[kept], return_inverse=True)
    one, other = (plain.names.take(each) for each in np.divmod(pairs, len(order)))
    return Entries(rows[kept], codes, met.data[kept], _joined("pair=", one, " and ", other), WORD)


def _beside(plain: Features, parts: list[Entries]) -> Features:
    if not parts:
        return plain
    more = Features.of(plain.keys, parts, {}, plain.source)
    values = sp.hstack([plain.values, more.values], "csr")
    names = pa.concat_arrays([plain.names, more.names])
    return replace(
        plain, values=values, names=names, feature_types=np.concatenate([plain.feature_types, more.feature_types])
    )


def _joined(*parts: str | pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(
        *(text_array([part])[0] if isinstance(part, str) else part for part in (*parts, ""))
    )
