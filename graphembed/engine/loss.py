"""A run's loss, put together from its settings."""

from dataclasses import replace
from typing import Any

from graphembed.engine.objectives import OBJECTIVES, Negatives, Objective, SampledSoftmax
from graphembed.engine.terms import CustomTerm, Term
from graphembed.options.training import Settings
from walks.support.errors import InputError


def resolve_loss(settings: Settings) -> tuple[Objective, list[Term]]:
    """The main term, with the options that were given for it, and the further terms."""
    listed = [OBJECTIVES[settings.loss]()] if isinstance(settings.loss, str) else list(settings.loss)
    objectives = [term for term in listed if isinstance(term, Objective)] or [Negatives()]
    if len(objectives) > 1:
        raise InputError("a loss takes only one of Negatives, NCE, Softmax and SampledSoftmax")
    if settings.temperature is not None and not isinstance(objectives[0], SampledSoftmax):
        raise InputError('temperature= belongs to loss="sampled-softmax": choose that loss, or leave it out')
    if settings.cbow and isinstance(objectives[0], SampledSoftmax):
        raise InputError('cbow=True cannot use loss="sampled-softmax": the mean of a window is not a unit vector')
    given: dict[str, Any] = {
        "k": settings.negative,
        "exponent": settings.noise_exponent,
        "temperature": settings.temperature,
    }
    terms = []
    for term in listed:
        if isinstance(term, type) or not (isinstance(term, Objective | Term) or callable(term)):
            raise InputError(f"{term!r} is not a loss term: give one such as Negatives(5), or a function")
        if not isinstance(term, Objective):
            terms.append(term if isinstance(term, Term) else CustomTerm(term))
    objective = replace(objectives[0], **{name: value for name, value in given.items() if value is not None})
    return objective, [term for term in terms if term.weight > 0]
