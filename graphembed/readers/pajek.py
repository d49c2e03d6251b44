"""Pajek's .net files. NetworkX's reader takes neither unlisted vertices nor arcs beside edges."""

import re
from collections.abc import Iterable

import numpy as np

from graphembed.readers.edges import Edges
from graphembed.tables.limits import MAX_UNLISTED_NODES
from walks.support.errors import InputError
from walks.support.keys import Keys

CELL = re.compile(r'"([^"]*)"|(\S+)')
SECTIONS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")


def parse_pajek(lines: Iterable[str]) -> Edges:
    """Keys are the vertices' labels if all have one and they differ, or else their numbers from 1."""
    section, count, first_mode, row = "", 0, 0, 0
    labels: dict[int, str] = {}
    found: list[tuple[int, int, float, bool]] = []
    for number, line in enumerate(lines, 1):
        cells = [quoted or bare for quoted, bare in CELL.findall(line)]
        if not cells or line.lstrip().startswith("%"):
            continue
        try:
            if line.lstrip().startswith("*"):
                section, row = cells[0].lower(), 0
                if section == "*vertices" and not count:
                    count, first_mode = int(cells[1]), int(cells[2]) if len(cells) > 2 else 0
                elif section not in SECTIONS and (section != "*network" or count):
                    raise InputError(f"line {number}: {cells[0]} does not belong to one network; save that alone")
            elif section == "*vertices":
                labels[int(cells[0])] = cells[1] if len(cells) > 1 else ""
            elif section == "*matrix":
                row += 1
                found += [(row, first_mode + at, float(cell), True) for at, cell in enumerate(cells, 1) if float(cell)]
            elif section.endswith("list"):
                found += [(int(cells[0]), int(cell), 1, section == "*arcslist") for cell in cells[1:]]
            else:
                weight = float(cells[2]) if len(cells) > 2 and not cells[2].isalpha() else 1
                found.append((int(cells[0]), int(cells[1]), weight, section == "*arcs"))
        except (ValueError, IndexError) as error:
            if isinstance(error, InputError):
                raise
            raise InputError(f"line {number}: {line!r:.60} is no line of {section}") from None
    sources, targets, weights, one_way = np.array(found, float).reshape(-1, 4).T
    if count > 2 * len(found) + MAX_UNLISTED_NODES:
        raise InputError(f"it declares {count:,} nodes, and the limit on nodes without edges is {MAX_UNLISTED_NODES:,}")
    if len(found) and not 1 <= min(sources.min(), targets.min()) <= max(sources.max(), targets.max()) <= count:
        raise InputError(f"an edge names a vertex that is not from 1 to {count:,}")
    names = [labels.get(vertex, "") for vertex in range(1, count + 1)]
    labelled = all(names) and len(set(names)) == count
    keys = Keys(names if labelled else map(str, range(1, count + 1)))
    ends = sources.astype(np.int32) - 1, targets.astype(np.int32) - 1
    reading = f"key {'label' if labelled else 'number'!r}"
    return Edges(keys, *ends, None if (weights == 1).all() else weights, one_way.astype(bool), reading=reading)
