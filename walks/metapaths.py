"""Metapaths: which edges a walk may take at each step of a cycle."""

from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp

from walks.graph import Graph, check_size
from walks.support.errors import InputError

BACKWARDS = "~"  # before a relation's name


def steps_of(graph: Graph, metapath: Sequence[str]) -> list[sp.csr_array]:
    """The edges of each step, for a list of kinds or of relations."""
    links, kinds = graph.to_scipy(), graph.keys.kind_names
    relations = graph.relations.names if graph.relations else ()
    if set(metapath) <= set(kinds):
        if len(metapath) < 2 or metapath[0] != metapath[-1]:
            raise InputError(f"a metapath of kinds ends as it starts, such as {','.join([*metapath, metapath[0]])}")
        masks = [sp.diags_array(graph.keys.is_kind(kind), dtype=np.float32) for kind in metapath]
        names = [f"from {one} to {other}" for one, other in zip(metapath, metapath[1:], strict=False)]  # noqa: RUF007
        steps = [masks[at] @ links @ masks[at + 1] for at in range(len(names))]
    elif {name.removeprefix(BACKWARDS) for name in metapath} <= set(relations):
        names, steps = [f"of the relation {name}" for name in metapath], []
        for name in metapath:
            edges = links.multiply(graph.of_relation(name.removeprefix(BACKWARDS)).to_scipy() > 0)
            steps.append(edges.T if name.startswith(BACKWARDS) else edges)
    else:
        known = [
            f"{what} {', '.join(some[:20])}" for what, some in (("kinds", kinds), ("relations", relations)) if some
        ]
        has = f"the {' and the '.join(known)}" if known else "no kinds or relations; name its kinds with kinds="
        raise InputError(f"the metapath names {', '.join(metapath)}, but the graph has {has}")
    steps = [sp.csr_array(step).sorted_indices() for step in steps]
    for name, step in zip(names, steps, strict=True):
        if not step.nnz:
            raise InputError(f"the metapath takes an edge {name}, and the graph has none")
    return steps


def layered(graph: Graph, steps: Sequence[sp.csr_array]) -> sp.csr_array:
    """A copy of the nodes for each step, with its edges leading on to the next copy. A plain walk then follows them."""
    size, count = len(graph), len(steps)
    check_size(size * count, sum(step.nnz for step in steps))
    moved = [
        sp.csr_array((step.data, step.indices + (at + 1) % count * size, step.indptr), (size, size * count))
        for at, step in enumerate(steps)
    ]
    return sp.vstack(moved, "csr")
