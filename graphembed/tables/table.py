"""The one table reader, for edges, interactions, logs, labels and attributes.

user, item = USER.chosen(user), ITEM.chosen(item)        # Roles, with the user's options
table = read_table(data, roles=[user, item, weight], header=header, delimiter=delimiter)
user_at, item_at = table.require(user, item)             # by option, usual name or position
weight_at = table.find(weight)                           # or None
users, (user_rows,) = table.keys(user_at)
strengths = table.numbers(weight_at, hint="choose another column with weight=")
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphembed.tables.cells import flat, parse_numbers
from graphembed.tables.columns import COMMON_NAMES, Role, plain
from graphembed.tables.delimited import Lines, read_text_table
from graphembed.tables.frames import TYPED_SUFFIXES, frame_columns, read_typed
from graphembed.tables.layout import MISSING, SEPARATORS, Layout, is_number
from graphembed.tables.limits import MAX_KEY_LENGTH
from graphembed.tables.streams import format_suffix, input_name, is_path
from walks.graph import counted
from walks.support.errors import InputError
from walks.support.keys import Keys
from walks.support.numbering import number_keys

INDEX_NAMES = ("", "unnamed0", "index", "indexlevel0")
SPREADSHEETS = (".xlsx", ".xls", ".ods")


@dataclass(eq=False)
class Table:
    """Columns are counted from 0 here, and from 1 in options and messages.

    The cells of a text file are trimmed text, with "" for an empty one. Other tables keep their types and nulls.
    """

    name: str
    columns: list[pa.ChunkedArray]
    names: list[str] | None
    layout: Layout | None = None  # of a text file
    lines: list[Lines] = field(default_factory=list)
    roles: dict[int, str] = field(default_factory=dict)  # of the columns taken so far

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def unused(self) -> list[int]:
        """The columns that have no role yet, apart from a data frame's saved index."""
        index = self.names is not None and plain(self.names[0]) in INDEX_NAMES and len(self.names) > 2
        return [at for at in range(index, len(self.columns)) if at not in self.roles]

    def label(self, at: int) -> str:
        return repr(self.names[at]) if self.names and self.names[at] else f"column {at + 1}"

    def listing(self) -> str:
        if self.names is None:
            return f"its {len(self.columns)} columns have no names, and are numbered from 1"
        return f"its columns are {', '.join(map(repr, self.names[:20]))}{', ...' * (len(self.names) > 20)}"

    def error(self, row: int, message: str) -> InputError:
        """An error that names the line of the file, or the row of another table."""
        for lines in self.lines:
            if row < len(lines):
                return InputError(f"{self.name}, line {lines[row]}: {message}")
            row -= len(lines)
        return InputError(f"{self.name}, row {row + 1}: {message}")

    def take(self, role: Role, at: int) -> int:
        """Give a column its role."""
        if self.roles.setdefault(at, role.name) != role.name:
            raise InputError(f"{self.name}: {self.label(at)} cannot be both {self.roles[at]}= and {role.name}=")
        return at

    def find(self, role: Role) -> int | None:
        """The column that the role's option names, or else a free one with a usual name."""
        names = self.names or []
        spellings = [plain(name) for name in names]
        if role.choice is None:
            free = [at for at in range(len(names)) if self.roles.get(at, role.name) == role.name]
            matches = [[at for at in free if spellings[at] == usual] for usual in role.names]
        else:
            choice = str(role.choice)
            matches = [
                [at for at, name in enumerate(names) if name == choice],
                [at for at, name in enumerate(names) if name.casefold() == choice.casefold()],
                [at for at in range(len(self.columns)) if str(at + 1) == choice],
                [at for at, name in enumerate(spellings) if name == plain(choice)],
            ]
        found = next(filter(None, matches), [])
        if len(found) > 1:  # `user_id` beside `user`
            found = [at for at in found if names[at].casefold().endswith("id")] or found
        if len(found) > 1:
            both = " and ".join(str(at + 1) for at in found)
            raise InputError(f"{self.name}: columns {both} could each be the {role.name}; pass {role.name}=NUMBER")
        if not found and role.choice is not None:
            raise InputError(f"{self.name} has no column {role.choice!r} for {role.name}=; {self.listing()}")
        return self.take(role, found[0]) if found else None

    def require(self, *roles: Role, spare: int = 1) -> list[int]:
        """A column for each role: by option, by usual name, or else the first free ones in order.

        Under a header, order decides only if at most `spare` columns stay free. So `find` optional roles first.
        """
        by_option_first = sorted(roles, key=lambda role: role.choice is None)
        found = {role: at for role in by_option_first if (at := self.find(role)) is not None}
        missing, free = [role for role in roles if role not in found], self.unused
        if len(free) < len(missing):
            wanted = " and ".join(role.name for role in roles)
            hint = "; if its cells are not split as they should be, pass delimiter=" * (self.layout is not None)
            others = " and ".join(name for at, name in self.roles.items() if at not in found.values())
            has = f"{len(found) + len(free)} beside the {others}" if others else len(self.columns)
            raise InputError(f"{self.name} needs a column each for {wanted}, but has {has}{hint}")
        if missing and self.names and len(free) > len(missing) + (0 if found else spare):
            options = " and ".join(f"{role.name}=" for role in missing)
            raise InputError(f"{self.name}: choose columns with {options}; {self.listing()}")
        found |= {role: self.take(role, at) for role, at in zip(missing, free, strict=False)}
        return [found[role] for role in roles]

    def text(self, at: int) -> pa.ChunkedArray:
        """A column as text, with "" for a missing cell."""
        try:
            column = self.columns[at].cast(pa.string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            raise InputError(
                f"{self.name}: {self.label(at)} holds {self.columns[at].type}, not text or numbers"
            ) from None
        return pc.fill_null(column, "") if column.null_count else column

    def is_numeric(self, at: int) -> bool:
        """Whether most of a column's first filled cells are numbers."""
        cells = [str(cell) for cell in self.columns[at][:1000].drop_null().to_pylist() if cell not in MISSING]
        return 2 * sum(map(is_number, cells)) >= max(len(cells), 1)

    def numbers(self, at: int, *, hint: str = "", missing: float | None = None) -> np.ndarray:
        """A column as finite float64. An empty or NA cell is an error, unless `missing` gives its value."""
        column, hint = self.columns[at], hint and f"; {hint}"
        if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type) or column.type == pa.bool_()):
            european = self.layout is not None and self.layout.separator == ";"
            column = parse_numbers(self.text(at), european, lambda row, fault: self.bad_cell(row, at, fault + hint))
        column = column.cast(pa.float64(), safe=False)
        values = flat(pc.fill_null(column, np.nan if missing is None else missing) if column.null_count else column)
        bad = ~np.isfinite(values)
        if missing is not None:
            bad &= flat(column.is_valid())
        if bad.any():
            raise self.bad_cell(int(bad.argmax()), at, f"is not a finite number{hint}")
        return values

    def bad_cell(self, row: int, at: int, complaint: str) -> InputError:
        cell = self.columns[at][row].as_py()
        shown = "(empty)" if cell in (None, "") else repr(cell if len(str(cell)) < 60 else f"{str(cell)[:50]}...")
        return self.error(row, f"the {self.roles.get(at, 'cell')} {shown} {complaint}")

    def keys(self, *places: int, last_use: bool = False) -> tuple[Keys, list[np.ndarray]]:
        """The distinct keys of these columns together, and each column as int32 rows. An empty cell is an error.

        With `last_use` the table gives these columns up, which lowers the peak of memory.
        """
        columns = [self.key_column(at) for at in places]
        if len({column.type for column in columns}) > 1:
            columns = [column.cast(pa.string()) for column in columns]
        for at in places if last_use else ():
            self.columns[at] = pa.chunked_array([pa.nulls(len(self))])
        keys, rows = number_keys(columns)
        return Keys(keys), rows

    def key_column(self, at: int) -> pa.ChunkedArray:
        """A column as integers or text. An empty, overlong or broken cell is an error."""
        column = self.columns[at]
        if not column.null_count and (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            with contextlib.suppress(pa.ArrowInvalid):
                return column.cast(pa.int64())
        floating, column = pa.types.is_floating(column.type), self.text(at)
        lengths = pc.binary_length(pc.replace_substring(column, "nan", "") if floating else column)
        if len(column) and pc.min(lengths).as_py() == 0:
            row = flat(lengths).argmin()
            raise self.error(int(row), f"the {self.roles.get(at, 'key')} is missing; fill it in or remove the row")
        if len(column) and (longest := pc.max(lengths).as_py()) > MAX_KEY_LENGTH:
            excess = f"has {longest:,} bytes, and the limit for a key is {MAX_KEY_LENGTH:,}"
            raise self.bad_cell(int(flat(lengths).argmax()), at, excess)
        if self.layout and self.layout.multiline and (broken := flat(pc.match_substring(column, "\n"))).any():
            complaint = "a key runs over several lines; close its quote, or double it inside quotes"
            raise self.error(int(broken.argmax()), complaint)
        return column

    def select(self, mask: np.ndarray) -> "Table":
        """The rows where the mask is true. Errors still name their lines."""
        lines = [np.concatenate(self.lines)[mask]] if self.lines else []
        return Table(self.name, [c.filter(mask) for c in self.columns], self.names, self.layout, lines, self.roles)

    def summary(self) -> str:
        """What was decided: `commas, header; source 'from', target 'to'; ignored 'note'`."""
        parts = [", ".join(f"{role} {self.label(at)}" for at, role in sorted(self.roles.items()))]
        if self.layout:
            separator = SEPARATORS.get(self.layout.separator, repr(self.layout.separator))
            titles = f" below {counted(self.layout.titles, 'title line')}" if self.layout.titles else ""
            parts.insert(0, f"{separator}, {'header' if self.names else 'no header'}{titles}")
        if unused := self.unused:
            parts.append(f"ignored {', '.join(map(self.label, unused[:5]))}{', ...' * (len(unused) > 5)}")
        return "; ".join(parts)


def read_table(
    data: Any, *, roles: Sequence[Role] = (), header: bool | None = None, delimiter: str | None = None
) -> Table:
    """A text, Parquet or Arrow file, "-", a data frame, a dictionary of columns, or rows.

    The names and options of `roles` help to recognise a header.
    """
    if not is_path(data):
        table = Table("the table", *frame_columns(data))
    elif format_suffix(data) in TYPED_SUFFIXES:
        table = Table(input_name(data), *frame_columns(read_typed(data)))
    elif format_suffix(data) in SPREADSHEETS:
        raise InputError(f"{input_name(data)} is a workbook; save its sheet as CSV UTF-8")
    else:
        chosen = [plain(str(role.choice)) for role in roles if role.choice and not str(role.choice).isdigit()]
        known = {*COMMON_NAMES, *chosen, *(name for role in roles for name in role.names)}
        layout, columns, lines = read_text_table(data, known, header, delimiter)
        table = Table(input_name(data), columns, layout.names, layout, lines)
    if not len(table):
        raise InputError(f"{table.name} holds no rows")
    return table
