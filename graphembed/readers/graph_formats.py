"""Graph files that are not tables: matrices, GraphML, GML, GEXF and Pajek."""

import io
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from graphembed.options.reading import GraphInput
from graphembed.readers.edges import Edges
from graphembed.readers.graph_libraries import from_networkx
from graphembed.readers.graph_markup import parse_gml, parse_xml
from graphembed.readers.graph_objects import from_matrix
from graphembed.readers.pajek import parse_pajek
from graphembed.tables.delimited import OTHER_FORMATS
from graphembed.tables.limits import MAX_ADJACENCY_LINE_LENGTH, MAX_KEY_LENGTH, MAX_UNLISTED_NODES
from graphembed.tables.streams import Source, format_suffix, input_name, line_blocks, open_input
from walks.graph import check_size
from walks.support.buffers import as_arrow
from walks.support.errors import InputError
from walks.support.keys import Keys


@contextmanager
def _parsing(path: Source, kind: str) -> Iterator[None]:
    """Parsers report a damaged file with errors of every class."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise InputError(f"{input_name(path)} is not a whole, valid {kind} file: {cause}") from None


@contextmanager
def _naming(path: Source) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{input_name(path)}: {error}") from None


def _read_bytes(path: Source) -> io.BytesIO:
    with open_input(path) as stream:
        return io.BytesIO(stream.read())


def _matrix_market(path: Source) -> tuple[Any, Any]:
    from scipy.io import mminfo, mmread

    content = b"".join(block for _, block in line_blocks(path))
    with _parsing(path, "Matrix Market"):
        try:
            entries = mminfo(io.BytesIO(content))[2]
        except ValueError as error:
            raise ValueError(f"its banner or size line (rows, columns, entries) is missing or wrong: {error}") from None
        if entries > len(content):
            raise ValueError(f"its size line promises {entries:,} entries, and it has {len(content):,} bytes")
        return mmread(io.BytesIO(content), spmatrix=False), 1


def _npz(path: Source) -> tuple[Any, Any]:
    content = _read_bytes(path)
    with _parsing(path, "SciPy .npz"), np.load(content, allow_pickle=False) as arrays:
        if "IDs" not in arrays:
            return sp.load_npz(io.BytesIO(content.getvalue())), 0
        names = arrays["IDs"]  # PecanPy's own files
        if "indptr" not in arrays:
            return arrays["data"], names
        return sp.csr_array((arrays["data"], arrays["indices"], arrays["indptr"]), (len(names), len(names))), names


def read_matlab(path: Source, variable: str) -> Any:
    """DeepWalk's variable of this name, or else the file's only matrix."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("matlab.py")), variable]
    done = subprocess.run(command, input=_read_bytes(path).getvalue(), capture_output=True)
    with _parsing(path, "MATLAB (version 7 or older)"):
        if done.returncode:
            raise ValueError((done.stderr.decode(errors="replace").splitlines() or ["it is damaged"])[-1])
        return _checked(sp.load_npz(io.BytesIO(done.stdout)))


def _checked(matrix: Any) -> Any:
    """SciPy trusts the indices of a compressed matrix unless it is asked to look."""
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return matrix


def read_matrix(path: Source, options: GraphInput) -> Edges:
    """Keys are the row numbers as text: from 1 in Matrix Market, as in the file, and from 0 otherwise."""
    readers = {".mtx": _matrix_market, ".npz": _npz, ".mat": lambda path: (read_matlab(path, "network"), 0)}
    matrix, names = readers[format_suffix(path)](path)
    with _parsing(path, "matrix"):
        nodes, entries = max(_checked(matrix).shape), matrix.size
    with _naming(path):
        options.refuse_columns("a matrix")
        check_size(nodes, entries)
        if nodes > 2 * entries + MAX_UNLISTED_NODES:
            limit = f"the limit on nodes without edges is {MAX_UNLISTED_NODES:,}"
            raise InputError(f"it declares {nodes:,} nodes for {entries:,} entries, and {limit}")
        if isinstance(names, int):
            keys = Keys(as_arrow(np.arange(names, names + nodes)).cast(pa.string()))
        elif len(keys := _text_keys(names.tolist())) != nodes:
            raise InputError(f"it has {len(keys):,} IDs for {nodes:,} rows")
        return from_matrix(matrix, options, keys)


def _text_keys(nodes: list[Any]) -> Keys:
    names = [str(node) for node in nodes]
    if len(set(names)) < len(names):
        raise InputError("two nodes have the same name")
    if (longest := max((len(name.encode()) for name in names), default=0)) > MAX_KEY_LENGTH:
        raise InputError(f"a key has {longest:,} bytes, and the limit is {MAX_KEY_LENGTH:,}")
    return Keys(names)


def _read_text(path: Source, options: GraphInput) -> bytes:
    return b"".join(block for _, block in line_blocks(path, MAX_ADJACENCY_LINE_LENGTH, options.encoding))


def read_pajek(path: Source, options: GraphInput) -> Edges:
    text = _read_text(path, options)
    with _naming(path):
        options.refuse_columns("a Pajek file")
        edges = parse_pajek(text.decode().split("\n"))
        return replace(edges, keys=_text_keys(list(edges.keys)))


def read_markup(path: Source, options: GraphInput) -> Edges:
    """Keys are the nodes' ids. Where a format or igraph only numbers them, their distinct labels or names are."""
    suffix = format_suffix(path)
    content = _read_text(path, options) if suffix == ".gml" else _read_bytes(path).getvalue()
    with _parsing(path, {".gml": "GML", ".graphml": "GraphML", ".gexf": "GEXF"}[suffix]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about ports and attributes without a type
        with _naming(path):
            graph = parse_gml(content.decode()) if suffix == ".gml" else parse_xml(content, suffix == ".gexf")
    numbered = suffix == ".gml" or all(node == f"n{row}" for row, node in enumerate(graph))
    names, origin = list(graph), "id"
    for attribute in ("name", "label") if numbered else ():
        labels = [label for _, label in graph.nodes(data=attribute)]
        if None not in labels and "" not in labels and len(set(map(str, labels))) == len(labels):
            names, origin = labels, attribute
    with _naming(path):
        edges = from_networkx(graph, options, _text_keys(names))
    return replace(edges, reading="; ".join(filter(None, [f"key {origin!r}", edges.reading])))


def reader_of(path: Source, options: GraphInput) -> Callable[[Source, GraphInput], Edges] | None:
    """None for a table. Some plain edge lists have Pajek's suffix."""
    suffix = format_suffix(path)
    if suffix in (".net", ".paj"):
        _, start = next(line_blocks(path, MAX_ADJACENCY_LINE_LENGTH, options.encoding), (1, b""))
        return read_pajek if OTHER_FORMATS[".net"][1].match(start) else None
    if suffix in (".graphml", ".gml", ".gexf"):
        return read_markup
    return read_matrix if suffix in (".mtx", ".npz", ".mat") else None
