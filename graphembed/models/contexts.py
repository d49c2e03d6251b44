"""The probability that one key occurs near another, as the loss that trained them defines it."""

import numpy as np

from graphembed.models.vector_table import VectorTable
from graphembed.ranking.search import greatest, inverse_norms
from walks.support.errors import InputError


def likeliest(model: VectorTable, row: int, allowed: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The k likeliest of the allowed rows, and their shares of a softmax over all that are allowed."""
    if model.input_vectors is None or model.context_vectors is None:
        raise InputError("predict_context needs both trained tables, which only an .arrow model file keeps")
    logits = model.context_vectors @ model.input_vectors[row]
    loss = model.settings.get("loss", "negative")
    if loss == "sampled-softmax":
        logits *= inverse_norms(model.context_vectors) * inverse_norms(model.input_vectors[[row]])
        logits /= model.settings["temperature"]
    if loss == "nce":
        logits += model.biases
    elif loss != "softmax" and model.counts is not None:  # these losses learn a ratio to the noise
        logits += model.settings["noise_exponent"] * np.log(np.maximum(model.counts, 1), dtype=np.float32)
    logits[~allowed] = -np.inf
    best = greatest(logits, k)
    best = best[allowed[best]]
    if not len(best):
        return best, np.empty(0)
    odds = np.exp(logits - logits[best[0]])
    return best, odds[best].astype(float) / odds.sum(dtype=float)
