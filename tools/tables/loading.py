"""Make a file's table known to DuckDB."""

import contextlib
import csv
import functools
import glob
import io
import mmap
import sqlite3
from pathlib import Path

import duckdb

from agent.support.files import InputError, read_decoded
from agent.support.text import listed
from tools.tables import AS_THEY_ARE, DATABASES, DELIMITED, LOGS
from tools.tables.tidy import TOTAL, Table, delimiter_of, from_text, tidy, typed
from tools.tables.values import Column
from tools.workspace.documents import cell_text, converted, is_document, sheets
from tools.workspace.paths import Stamp

LARGE = 8 * 2**20  # bytes from which a clean CSV file is left to DuckDB
LARGEST = 100 * 2**20  # bytes of one that is not clean
MOST_CELLS = 10_000_000  # of a table in a database
SAMPLE = 2**15  # bytes at each end of a large file that tell its types
SETTINGS = {"autoload_known_extensions": "false", "memory_limit": "1GB", "temp_directory": ""}
# In SQL: an empty row or one of totals, and a cell that its column's type would spoil.
ODD_ROW = rf"concat_ws(' ', {{}}) SIMILAR TO '|\PL*({TOTAL.pattern}\PL*)+'"
ODD_CELL = r"{0} SIMILAR TO '(?i)0\d+|\d{{16,}}|nan' OR {0} != '' AND try_cast({0} AS {1}) IS NULL"


def quoted(name: str, mark: str = '"') -> str:
    return mark + name.replace(mark, mark * 2) + mark


def load(db: duckdb.DuckDBPyConnection, name: str, file: Path, part: str) -> Table:
    kind, path = file.suffix.lower(), quoted(glob.escape(str(file)), "'")
    stamp = (status := file.stat()).st_size, status.st_ctime_ns
    if kind in AS_THEY_ARE:
        reader = "read_parquet({})" if kind == ".parquet" else "read_json({}, sample_size=-1)"
        db.execute(f"CREATE VIEW {name} AS FROM {reader.format(path)}")
    elif kind in DELIMITED and status.st_size >= LARGE and (reader := _if_clean(file, path, stamp)):
        db.execute(f"CREATE VIEW {name} AS FROM {reader}")
    else:
        table = _table(file, part, stamp)
        types = ", ".join(f"{quoted(column.name)} {column.type}" for column in table.columns)
        db.execute(f"CREATE TABLE {name} ({types})")
        if table.columns[0].values:  # one long text for each column is by far the quickest way in
            cells = ", ".join("nullif(unnest(string_split(?, chr(0))), '')" for _ in table.columns)
            texts = ["\0".join(column.values) for column in table.columns]
            db.execute(f"INSERT INTO {name} SELECT {cells}", texts)
        return table
    return Table([], [])


def parts_of(file: Path) -> list[str]:
    """The sheets or the tables in a file that can have several."""
    if file.suffix.lower() in DATABASES:
        listing = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view')"
        return [name for (name,) in _sqlite(file, listing)[1:] if not name.startswith("sqlite_")]
    if not is_document(file):
        return []
    if not (document := converted(file)).text:
        raise InputError(document.doubt)
    sizes = {name: [sum(cell != "" for cell in row) for row in rows] for name, rows in sheets(file)}
    tables = [name for name, size in sizes.items() if sum(cells > 1 for cells in size) > 1]
    return tables or [name for name, size in sizes.items() if any(size)]  # a cover is no table


@functools.lru_cache(4)
def _table(file: Path, part: str, stamp: Stamp) -> Table:
    if not (parts := parts_of(file)):
        text, _, doubt = read_decoded(file, LARGEST)
        table = _lines(text) if file.suffix.lower() in LOGS else from_text(text)
        return table._replace(notes=table.notes + [doubt] * bool(doubt))
    named = [name for name in parts if part.lower() in (name.lower(), "")]
    if len(named) != 1:
        raise InputError(f"add one of these to its name: {listed((f'#{n}' for n in parts), 30)}")
    if file.suffix.lower() in DATABASES:
        header, *rows = _sqlite(file, f"SELECT * FROM {quoted(named[0])}")
        return Table(typed(header, rows, {"."}), [])
    cells = next(rows for name, rows in sheets(file) if name == named[0])
    table, doubt = tidy([[*map(cell_text, row)] for row in cells], {"."}), converted(file).doubt
    return table._replace(notes=table.notes + [f"It has {doubt}."] * bool(doubt))


def _lines(text: str) -> Table:
    lines = text.removesuffix("\n").split("\n")
    numbers = Column("number", "BIGINT", [*map(str, range(1, len(lines) + 1))])
    return Table([numbers, Column("line", "VARCHAR COLLATE NOCASE", lines)], [])


def _sqlite(file: Path, sql: str) -> list[list[str]]:
    """The names of the columns, and then the rows. DuckDB would have to download an extension."""
    with contextlib.closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as db:
        cursor = db.execute(sql)
        header = [column[0] for column in cursor.description]
        rows = cursor.fetchmany(most := MOST_CELLS // len(header))
    if len(rows) == most:
        raise InputError(f"it is over the limit of {MOST_CELLS:,} cells")
    return [header, *(["" if cell is None else cell_text(cell) for cell in row] for row in rows)]


@functools.lru_cache(16)
def _if_clean(file: Path, path: str, stamp: Stamp) -> str:
    """How DuckDB is to read a large file, if there is nothing to tidy. Its ends give the types."""
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        ends = data[:SAMPLE].rpartition(b"\n")[0] + b"\n" + data[-SAMPLE:].partition(b"\n")[2]
    delimiter = delimiter_of(text := ends.decode("utf-8-sig", "replace"))
    rows = [tuple(row) for row in csv.reader(io.StringIO(text), delimiter=delimiter) if row]
    with contextlib.suppress(InputError, duckdb.Error), duckdb.connect(config={**SETTINGS}) as db:
        columns = from_text(text).columns
        same = rows == list(zip(*([c.name, *c.values] for c in columns), strict=True))
        # As a BIGINT, a later 1.5 would be rounded in silence.
        types = {quoted(c.name): c.type.replace("BIGINT", "DOUBLE") for c in columns}
        odd = [ODD_CELL.format(name, kind) for name, kind in types.items() if "VARCHAR" not in kind]
        tests = " OR ".join([ODD_ROW.format(", ".join(types)), *odd])
        scan = f"FROM {_reader(path, delimiter, dict.fromkeys(types, 'TEXT'))} WHERE {tests}"
        if same and not any(c.note for c in columns) and not db.sql(scan).limit(1).fetchall():
            return _reader(path, delimiter, types)
    return ""


def _reader(path: str, delimiter: str, types: dict[str, str]) -> str:
    layout = f"header=true, auto_detect=false, delim='{delimiter}', escape='\"'"
    columns = ", ".join(f"{name}: '{kind}'" for name, kind in types.items())
    return f"read_csv({path}, {layout}, columns={{{columns}}})"
