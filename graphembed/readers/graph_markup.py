"""GraphML, GEXF and GML, which NetworkX reads once they are in the form that it takes."""

import io
import re
from typing import Any
from xml.etree import ElementTree

from walks.support.errors import InputError

# NetworkX takes 2e-05, as igraph writes it, for the number 2.
BARE_EXPONENT = re.compile(r'("[^"]*")|(?<![\w.])(\d+)(?=[eE][-+]?\d)')


def parse_gml(text: str) -> Any:
    import networkx

    text = BARE_EXPONENT.sub(lambda match: match[1] or f"{match[2]}.0", text)
    # NetworkX refuses a repeated edge unless the file declares a multigraph.
    text = re.sub(r"(?m)^\s*multigraph\s+[01]\b", "", text)
    return networkx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), label=None)


def parse_xml(content: bytes, gexf: bool) -> Any:
    import networkx

    read = networkx.read_gexf if gexf else networkx.read_graphml
    several = len(re.findall(rb"<(?:\w+:)?graph[\s>]", content)) > 1
    if several or re.search(rb"""\s(?:directed=|type=["'](?:(?:un)?directed|mutual))""", content):
        root = ElementTree.fromstring(content)
        _flatten(root, *(("defaultedgetype", "type") if gexf else ("edgedefault", "directed")))
        content = ElementTree.tostring(root)
    return read(io.BytesIO(content))


def _flatten(root: ElementTree.Element, default: str, own: str) -> None:
    """One graph with one direction. `default` and `own` are the attributes that give a graph's and an edge's."""
    graphs = root.findall("{*}graph")
    if len(graphs) > 1:
        raise InputError(f"it holds {len(graphs)} graphs; save each in a file of its own")
    top, one_way = graphs[0], {}
    for graph in root.findall(".//{*}graph"):
        for edge in graph.findall("{*}edge") + graph.findall("{*}edges/{*}edge"):
            one_way[edge] = edge.attrib.pop(own, graph.get(default)) in ("true", "1", "directed")
        if graph is not top:
            top.extend(graph.findall("{*}node") + graph.findall("{*}edge"))
    for parent in root.findall(".//{*}graph/.."):
        for nested in parent.findall("{*}graph") if parent is not root else ():
            parent.remove(nested)
            parent.attrib.pop("yfiles.foldertype", None)
    top.set(default, "directed" if any(one_way.values()) else "undirected")
    holder = top.find("{*}edges")
    for edge in one_way if any(one_way.values()) else ():
        if not one_way[edge] and edge.get("source") != edge.get("target"):
            ends = {"source": edge.attrib["target"], "target": edge.attrib["source"]}
            back = ElementTree.SubElement(top if holder is None else holder, edge.tag, edge.attrib | ends)
            back.extend(edge)
