"""Deciding from a text table's first lines what separates its cells, and where its header and rows begin."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest

from graphembed.options.reading import Remembered
from graphembed.tables.columns import plain
from graphembed.tables.vocabulary import are_twins
from walks.support.errors import InputError

SAMPLE_ROWS = 200
TITLE_ROWS = 12
TELLING_ROWS = 20  # fewer may agree by chance
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
MARKERS = ("#", "%")
COMMENT = re.compile(r"\s*[#%]+(\s|$)|\s*(##|%%)")  # `#python` may be a key, and is judged with the whole table
NUMBER = re.compile(r"[-+]?((\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)
MISSING = ("", "NA", "N/A", "n/a", "NULL", "null", "None", "\\N", "-")
BLANKS = (*MISSING, "nan", "NaN")
STAND_IN = "\x1f"  # for a separator of several characters, since the parsers take only one
# MovieLens, but not `std::map std::pair` or two IPv6 addresses.
DOUBLE_COLONS = re.compile(r"(?!\w+::[\w:]+[\s,;|]+\w+::[\w:]+([\s,;|]+[\d.]+)?$)\w+::")
# NetworkX's write_edgelist closes each line with a dictionary.
NETWORKX_LINE = re.compile(r"\S+ \S+ \{('.*)?\}")


@dataclass(frozen=True)
class Layout:
    separator: str  # a space stands for any run of spaces and tabs
    width: int
    names: list[str] | None
    start: int  # the lines above the first row
    comments: list[str]
    titles: int = 0
    networkx: bool = False
    multiline: bool = False  # some cell has turned out to run over several lines
    promised: int | None = None  # the number of rows, if a line above them seems to give it


def is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def split_line(line: str, separator: str) -> list[str]:
    """A line's cells, without the empty ones at its end."""
    if len(separator) > 1:
        line, separator = line.replace(separator, STAND_IN), STAND_IN
    if '"' in line:
        line = line.replace("\t", " ").strip() if separator == " " else line
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    else:
        cells = re.split("[ \t]+", line.strip()) if separator == " " else line.split(separator)
    cells = cells[: cells.index("#", 2)] if separator == " " and "#" in cells[2:] else cells  # a closing comment
    return without_trailing([cell.strip() for cell in cells])


def without_trailing(cells: list[str]) -> list[str]:
    while cells and not cells[-1]:
        cells.pop()
    return cells


def choose_separator(lines: list[str], delimiter: str | None) -> str:
    """The one that was named, or else the one that splits most of these lines."""
    if delimiter is not None:
        separator = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ","}.get(delimiter, delimiter)
        if not separator or not separator.isascii() or set(separator) & set('"\r\n\0'):
            raise InputError(f"delimiter must be ASCII characters such as ; or ::, `tab` or `space`, not {delimiter!r}")
        if not isinstance(delimiter, Remembered) or any(len(split_line(line, separator)) > 1 for line in lines):
            return str(separator)
    if len({line.count("::") for line in lines}) == 1 and all(map(DOUBLE_COLONS.match, lines)):
        return "::"
    bare = re.sub(r'"[^"\n]*"', "q", "\n".join(lines)).split("\n")
    splits = {mark: [mark in line.strip() for line in bare] for mark in SEPARATORS if mark != " "}
    best = max(splits, key=lambda mark: sum(splits[mark]))
    if not any(splits[best]) or (sum(splits[best]) * 2 < len(lines) and not all(splits[best][-2:])):
        return " "
    words = [line.split() for line in bare[len(bare) > 1 :]]
    if len({len(row) for row in words}) > 1 or len(words[0]) < 2:
        return best
    if best == "\t":  # tabs and spaces mixed
        padded = any(re.search(r"\d +\d", line) for line in bare) or all(re.match(r"\S+\t\t", line) for line in bare)
        spaced_numbers = padded and all(is_number(word) for row in words for word in row)
        return " " if spaced_numbers or not all(splits[best][splits[best].index(True) :]) else best
    # In `a b 0,5` and `7 1,4` the commas stand inside the last cell.
    inside = all(
        best not in "".join(row[:-1]) and is_number(row[-1]) and (len(row) > 2 or row[0].isdigit()) for row in words
    )
    return " " if inside else best


def _numeric_columns(rows: Sequence[list[str]]) -> set[int]:
    columns = (set(cells).difference(MISSING) for cells in zip_longest(*rows, fillvalue=""))
    return {at for at, cells in enumerate(columns) if cells and all(map(is_number, cells))}


def _header_evidence(row: list[str], below: list[list[str]], known: set[str]) -> int:
    """0 for a row of data, 1 for a likely header and 2 for a sure one."""
    below = [other for other in below if other != row]
    numeric = _numeric_columns(below)
    counted = [str(number) for number in range(len(row))]
    if len(row) > 1 and (row == ["", *counted[:-1]] or (row == counted and below and not numeric & {0, 1})):
        return 1  # pandas numbers the columns that have no name
    # `user1` names a column only if the rows hold no `user7`.
    shapes = set(re.sub(r"\d+", "0", "\n".join(map("\n".join, below))).split("\n"))
    words = {at: cell for at, cell in enumerate(row) if cell not in MISSING and not is_number(cell)}
    recurring = any(re.sub(r"\d+", "0", cell) in shapes for cell in words.values())
    named = sum(plain(cell) in known for cell in words.values())
    above_numbers = bool(numeric & words.keys())
    has_numbers = any(map(is_number, row))
    if has_numbers and len(row) <= 3:
        return 0
    if named and above_numbers:
        return 2
    if named >= 2 and (not recurring or not any(char.isdigit() for char in "".join(row))):
        return 2
    if recurring or has_numbers or any(cell.startswith(MARKERS) for cell in row[1:]):
        return 0
    paired = len(row) > 1 and len(row[0]) > 3 and are_twins(*row[:2])
    # As `Kunde` stands above K17 and K204.
    coded = [all(re.search(r"\d", cell) for cell in column) for column in zip_longest(*below, fillvalue="0")]
    coded_enough = any(coded[: len(row)]) if len(below) >= TELLING_ROWS else len(below) > 1 and all(coded)
    above_codes = coded_enough and len(row) > 1 and not re.search(r"\d", "".join(row))
    return int(
        above_numbers or above_codes or named > 0 or (paired and not any(cell[:3] == row[0][:3] for cell in shapes))
    )


def _find_start(
    rows: list[list[str]], gaps: list[bool], spaced: bool, known: set[str], header: bool | None
) -> tuple[int, bool]:
    """How many rows are titles, and whether a header follows them. `gaps` marks the rows below an empty line."""
    usual = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    fits = [len(row) == usual or (not spaced and len(row) > usual) for row in rows]
    first, likely = fits.index(True), None
    for at, row in enumerate(rows[:TITLE_ROWS]):
        evidence = _header_evidence(row, rows[at + 1 :], known) if fits[at] and header is not False else 0
        if evidence == 2 and (at in (first, 1) or gaps[at]):
            return at, True
        if evidence and likely is None and (at == first or _ends_text(rows, at)):
            likely = at
    if any(is_number(row[0]) for row in rows[: first if likely is None else likely]):
        return 0, bool(header)
    if likely is not None:
        return likely, True
    if first and header is not False and _header_evidence(rows[0], rows[1:], known) == 2 and not spaced:
        return 0, True  # with fewer names than the rows have cells
    return first if header or 0 in _numeric_columns(rows[first:]) else 0, bool(header)


def _ends_text(rows: list[list[str]], at: int) -> bool:
    """Whether only numbers follow this row, which shares no word with those above."""
    shared = set(rows[at]) & {cell for row in rows[:at] for cell in row}
    return not shared and len(rows) > 2 * at + 1 and _numeric_columns(rows[at + 1 :]) >= {0, 1}


def _has_row_names(rows: list[list[str]]) -> bool:
    """R's write.table numbers the rows in a column that the header leaves out."""
    return len(rows) > 1 and all(
        row[0] == str(at) and len(row) == len(rows[0]) + 1 for at, row in enumerate(rows) if at
    )


def _is_size_line(rows: list[list[str]]) -> bool:
    """Whether the first row, alone of its width, may end with the number of the others."""
    widths = {len(row) for row in rows[1:]}
    counts = len(rows[0]) <= 3 and all(re.fullmatch("[0-9]{1,12}", cell) for cell in rows[0])
    if not counts or len(widths) != 1 or widths & {1, len(rows[0])}:
        return False
    return len(rows[0]) == 1 or int(rows[0][-1]) == len(rows) - 1 or int(rows[0][-1]) >= len(rows) >= SAMPLE_ROWS - 1


def detect_layout(lines: list[str], known: set[str], header: bool | None, delimiter: str | None) -> Layout | None:
    """The layout of a table that begins with these lines, or None if they hold no row."""
    filled = (at for at, line in enumerate(lines) if line.strip(' \t,;"') and not COMMENT.match(line))
    places = list(islice(filled, SAMPLE_ROWS))
    if places and (hint := re.fullmatch(r"sep=(.)", lines[places[0]])):  # Excel's own hint
        delimiter, places = delimiter or hint[1], places[1:]
    if not places:
        return None
    first = places[0]
    places = [at for at in places if not lines[at].lstrip().startswith(MARKERS)] or places
    sample = [lines[at] for at in places]
    if all(NETWORKX_LINE.fullmatch(line) for line in sample):
        return Layout(" ", 3, ["source", "target", "weight"], first, lines[:first], networkx=True)
    separator = choose_separator(sample, delimiter)
    rows = [split_line(line, separator) or [""] for line in sample]
    if header is not False and sample[0].startswith('"') and _has_row_names(rows):
        return Layout(separator, len(rows[1]), ["", *rows[0]], places[0] + 1, [])
    if not header and _is_size_line(rows):
        return Layout(separator, len(rows[1]), None, places[0] + 1, lines[: places[0]], promised=int(rows[0][-1]))
    gaps = [at > 0 and not lines[at - 1].strip(" \t,;") for at in places]
    titles, has_header = _find_start(rows, gaps, separator == " ", known, header)
    comments = [line for line in lines[: places[titles]] if line.lstrip().startswith(MARKERS)]
    if has_header and not (comments and header and _commented_names(comments[-1], separator, rows, known)):
        return Layout(separator, len(rows[titles]), rows[titles], places[titles] + 1, comments, titles)
    commented = None
    if comments and header is not False:
        commented = _commented_names(comments[-1], separator, rows[titles:], known)
    start = lines.index(comments[-1]) + 1 if commented else first
    width = len(commented) if commented else _usual_width(rows[titles:])
    return Layout(separator, width, commented, max(start, places[titles] if titles else 0), comments, titles)


def _usual_width(rows: list[list[str]]) -> int:
    return Counter(map(len, rows)).most_common(1)[0][0]


def _commented_names(comment: str, separator: str, rows: list[list[str]], known: set[str]) -> list[str] | None:
    """The names in a comment such as SNAP's `# FromNodeId ToNodeId`."""
    names = split_line(comment.lstrip("#% \t" if separator != "\t" else "#% "), separator)
    if len(names) != _usual_width(rows) or any(name.startswith(MARKERS) or is_number(name) for name in names):
        return None
    in_columns = separator == "\t" or (separator != " " and not COMMENT.match(comment))  # unlike a sentence
    named = sum(plain(name) in known for name in names) >= min(2, len(names))
    fitting = len(_numeric_columns(rows)) > 1 or (len(rows) >= TELLING_ROWS and _header_evidence(names, rows, known))
    return names if named or (in_columns and fitting) else None
