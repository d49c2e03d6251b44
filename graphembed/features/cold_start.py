"""Vectors for listings that nobody has clicked, from the known listings most like them.

A listing has a few attributes whose meaning depends on each other and on the place. There the nearest listings
predict its vector better than the linear map of `map.py` does.
"""

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from scipy.spatial import KDTree

from graphembed.data.features import NUMBER, Features, column_codes
from graphembed.ranking.search import inverse_norms
from walks.support.buffers import codes_of

NEIGHBOURS = 3
CODE_WIDTH = 16  # a category with more values than this gets random codes in place of one column for each
EXACT_LIMIT, TREE_AXES = 2_000, 6  # a tree slows to a scan in many dimensions, so larger regions keep their main axes
MOST_REACH = 10 / 6371  # 10 km on the unit sphere


def estimate(attributes: Features, region_names: pa.Array, known: np.ndarray, units: np.ndarray) -> np.ndarray:
    """A vector for each listing that is not `known`, or zeros where there is nothing to go by."""
    regions = codes_of(region_names)
    features, described = _points(attributes, known, regions + 1)
    result = np.zeros_like(units)
    order = np.argsort(regions, kind="stable")
    homeless = ~known & described
    for members in np.split(order, np.flatnonzero(np.diff(regions[order])) + 1):
        donors = members[known[members]]
        new = members[~known[members]]
        if regions[members[0]] < 0 or not len(donors) or not len(new):
            continue
        homeless[new] = False
        result[new] = units[donors].mean(axis=0)
        _borrow(result, new[described[new]], donors[described[donors]], features, units)
    _borrow(result, np.flatnonzero(homeless), np.flatnonzero(known & described), features, units)
    return result


def _borrow(result: np.ndarray, new: np.ndarray, donors: np.ndarray, features: np.ndarray, units: np.ndarray) -> None:
    """Donors with equal features count together, so a tie among them is not settled by the file's order."""
    if not len(new) or not len(donors):
        return
    whole_rows = (features[donors] + 0).view(f"V{features[0].nbytes}")  # sort quickly; adding 0 turns -0 into 0
    _, firsts, profile_of, sizes = np.unique(whole_rows, return_index=True, return_inverse=True, return_counts=True)
    members = sp.csr_array((np.ones(len(donors), np.float32), (profile_of.ravel(), np.arange(len(donors)))))
    profiles = features[donors[firsts]]
    queries = features[new]
    if len(profiles) > EXACT_LIMIT and profiles.shape[1] > TREE_AXES:
        axes = np.linalg.eigh(np.cov(profiles.T))[1][:, -TREE_AXES:]
        profiles = profiles @ axes
        queries = queries @ axes
    ranks = list(range(1, min(NEIGHBOURS, len(sizes)) + 1))
    _, nearest = KDTree(profiles, balanced_tree=False).query(queries, ranks)
    counts = sizes[nearest]
    needed = counts.cumsum(axis=1) - counts < NEIGHBOURS
    shares = (needed / (counts * needed).sum(axis=1, keepdims=True)).astype(np.float32)
    totals = members @ units[donors]
    result[new] = sum(share[:, None] * totals[column] for share, column in zip(shares.T, nearest.T, strict=True))


def _points(attributes: Features, known: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Points at which each column's usual difference is about 1, and whether a listing has any value to go by."""
    blocks = [np.zeros((len(known), 1), np.float32)]
    described = np.zeros(len(known), bool)
    values = attributes.values.tocsc()
    columns = column_codes(attributes.names, attributes.feature_types)
    numbers = {}
    for feature in np.flatnonzero(attributes.feature_types == NUMBER).tolist():
        cells = np.full(len(known), np.nan)
        entries = slice(*values.indptr[feature : feature + 2])
        cells[values.indices[entries]] = values.data[entries]
        numbers[attributes.names[feature].as_py()] = cells
    amounts = []
    if numbers.keys() >= {"latitude", "longitude"}:
        north, east = (np.radians(numbers.pop(name)) for name in ("latitude", "longitude"))
        sphere = np.column_stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
        amounts.append((sphere, MOST_REACH))
    amounts += [(cells[:, None], np.inf) for cells in numbers.values()]
    seen = (attributes.feature_types != NUMBER) & (known @ abs(values) > 0)
    for column in np.unique(columns[seen]):
        members = np.flatnonzero(seen & (columns == column))
        random = np.random.default_rng(0).normal(size=(len(members), CODE_WIDTH))
        codes = np.eye(len(members)) if len(members) <= CODE_WIDTH else random
        points = (values[:, members] @ codes).astype(np.float32)
        blocks.append(points * inverse_norms(points)[:, None])
        described |= points.any(axis=1)
    for points, most in amounts:
        given = ~np.isnan(points.sum(axis=1))
        if given[known].any():
            blocks.append(_scaled(points, given, groups, most))
            described |= given
    return np.hstack(blocks), described


def _scaled(points: np.ndarray, given: np.ndarray, groups: np.ndarray, most: float) -> np.ndarray:
    """In units of the mean distance from a region's centre, which also stands in for missing values."""
    points = np.where(given[:, None], points - points[given].mean(axis=0), 0)
    sizes = np.maximum(np.bincount(groups, given), 1)
    centres = np.column_stack([np.bincount(groups, axis) / sizes for axis in points.T])[groups]
    spread = np.linalg.norm((points - centres)[given], axis=1).mean()
    floor = max(1e-6 * np.abs(points).max(), 1e-12)  # a column may be constant within each region
    return (np.where(given[:, None], points, centres) / max(min(spread, most), floor)).astype(np.float32)
