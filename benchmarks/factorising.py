"""ProNE and FastRP in SciPy, at their published settings. Both take a symmetric float32 matrix of weights."""

import numpy as np
import scipy.sparse as sp
from scipy.special import iv
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd


def prone(links, seed, dimensions=128, order=10, mu=0.2, theta=0.5):
    """Zhang et al., 2019: factorise the edges' shifted log probabilities, then apply a band-pass filter."""
    shifted = normalize(links, "l1")
    noise = np.ravel(shifted.sum(axis=0)) ** 0.75
    shifted.data = np.log(shifted.data / (noise / noise.sum())[shifted.indices])
    left, singular, _ = randomized_svd(shifted, dimensions, n_iter=5, random_state=seed)
    vectors = normalize(left * np.sqrt(singular))

    identity = sp.eye_array(links.shape[0], dtype=np.float32)
    moved = (np.float32(1 - mu) * identity - normalize(links + identity, "l1")).tocsr()
    weights = np.float32(2 * iv(np.arange(order), theta) * (-1) ** np.arange(order))
    before, term = vectors, moved @ (moved @ vectors) / 2 - vectors
    filtered = weights[0] / 2 * before + weights[1] * term
    for weight in weights[2:]:
        before, term = term, moved @ (moved @ term) - 2 * term - before
        filtered += weight * term
    left, singular, _ = np.linalg.svd((links + identity) @ (vectors - filtered), full_matrices=False)
    return normalize(left * np.sqrt(singular))


def fastrp(links, seed, dimensions=512, weights=(0, 0, 1, 4), beta=-0.6):
    """Chen et al., 2019: a very sparse random projection of the third and fourth powers of the transition matrix.

    The paper tunes the last weight and beta for each graph. Here they are fixed.
    """
    rng = np.random.default_rng(seed)
    size = links.shape[0]
    signs = sp.random_array((size, dimensions), density=size**-0.5, dtype=np.float32, rng=rng)
    signs.data = np.sign(signs.data - 0.5) * links.sum(axis=1)[signs.row] ** beta
    transitions = normalize(links, "l1")
    power = (transitions @ signs.tocsr()).toarray()
    vectors = weights[0] * power
    for weight in weights[1:]:
        power = transitions @ power
        vectors += weight * power
    return (vectors - vectors.mean(axis=0)) / vectors.std(axis=0).clip(1e-30)
