"""The process in which a query runs. A request is one line of JSON, and so is its reply."""

import csv
import glob
import json
import re
import sqlite3
import sys
from collections.abc import Iterator
from pathlib import Path

import duckdb

from agent.support.files import InputError
from agent.support.text import clip, encodable, listed
from agent.tool import ToolError
from tools.files.base import FileTool, paths_in, require_file
from tools.tables import NO_ROWS, NO_VALUE, SUFFIXES, TRY_LIKE
from tools.tables.loading import SETTINGS, load, parts_of, quoted
from tools.tables.tidy import Table
from tools.workspace.documents import table_text
from tools.workspace.paths import is_secret

MOST_ROWS = 100
IN_WORDS = "%B %-d, %Y = %-d %B %Y"  # a date, for LIKE '%March 2025%'
_NEGATED = r'(?s)("[^"]+"|\b\w+)\)?\s*(?:!=|<>|\bnot\b)(?!.*\bis null)'
_KEYWORD = "(?i)select|from|join|on|where|and|or|not|in|is|like|as|having|asc|desc|limit|offset"
_TEXT = r"'(?:''|[^'])*'"
_MISQUOTED = rf"""(?xi) (\b(?:where|and|or)\s+) '([^\W\d][^'"]*)'
    (?= \s* (?:[!<>=]+|i?like) \s* (?: \d | {_TEXT} (?!'|\s*\|\|) ) )"""
_NAME = rf"""{_TEXT} | "(?:""|[^"])*" | `[^`]*` | \w[\w./#-]*"""
_TABLE = rf"""(?xi) (\b(?:from|join|describe|summarize|(?:un)?pivot)\s+ | ,\s*(?='))
    (?: read_\w+\(\s*({_NAME})\s*\) | ({_NAME}) ) | {_TEXT} | --.*"""


class Database(FileTool):
    """It lasts for one query, and can read only the files that the query names."""

    def __init__(self, workspace: Path, sql: str) -> None:
        super().__init__(workspace)
        self.db = duckdb.connect(config={**SETTINGS})
        self.tables: dict[str, tuple[str, Table]] = {}  # by path: its name here, and its notes
        self._files: list[str] = []
        sql = re.sub(_MISQUOTED, r'\1"\2"', sql)  # 'Town' = 'Oslo' would run, and match no row
        self.sql = re.sub(_TABLE, self._known, sql)
        self.db.execute("SET allowed_paths = ?", [self._files])
        self.db.execute("SET enable_external_access = false; SET lock_configuration = true")

    def file(self, path: str) -> Path:
        with self._at(path) as real:
            require_file(real)
            if is_secret(path) or is_secret(self._name(real)):
                raise ToolError("that file may hold secrets. Use read_file, which asks the user.")
            real.open("rb").close()  # so that the error says why it cannot be read
        return real

    def _known(self, found: re.Match[str]) -> str:
        """Load the file that these words of the query name, and give its table in their place."""
        word = found[2] or found[3] or ""
        path = word[1:-1].replace("''", "'") if word[:1] in "'\"`" else word
        kinds = "|".join(map(re.escape, SUFFIXES))
        named = re.fullmatch(rf"(?is)(.+(?:{kinds}))(?:#(.+))?", path)
        if not named or (found[1][0] == "," and not (self.workspace / named[1]).is_file()):
            return found[0]
        if path not in self.tables:
            file, part, schema = self.file(named[1]), named[2] or "", f"file{len(self.tables)}"
            name = f"{schema}.{quoted(part or file.stem)}"  # so that sales.region is a column
            try:
                self.db.execute(f"CREATE SCHEMA {schema}")
                self.tables[path] = name, load(self.db, name, file, part)
            except (InputError, csv.Error, sqlite3.Error, duckdb.Error) as error:
                said = str(error).replace(f"{self.workspace}/", "").partition("\n")[0].rstrip(".")
                raise ToolError(f"cannot read {path}: {said}.") from None
            self._files += [str(file), glob.escape(str(file))]
        return found[1] + self.tables[path][0]

    def columns(self, path: str) -> dict[str, str]:
        described = self.db.execute(f"DESCRIBE {self.tables[path][0]}").fetchall()
        return {name: kind.partition(" COLLATE")[0] for name, kind, *_ in described}

    def layout(self, path: str) -> str:
        names = (f"{quoted(name)} {kind}" for name, kind in self.columns(path).items())
        return f"The columns of '{path}' are {listed(names, 200)}."

    def categories(self, path: str) -> Iterator[str]:
        """The first rows may not show that a table says HR, and not Human Resources."""
        texts = [quoted(name) for name, kind in self.columns(path).items() if kind == "VARCHAR"]
        for name in texts[:20]:
            found = self.db.sql(f"SELECT DISTINCT {name} FROM {self.tables[path][0]} LIMIT 9")
            values = sorted("NULL" if v is None else quoted(v, "'") for (v,) in found.fetchall())
            if len(values) < 9 and len(said := ", ".join(values)) <= 200:
                yield f"[{name} is one of {said}.]"

    def notes(self) -> list[str]:
        """On each table, and on the columns that the query uses."""
        sql, tables = self.sql.lower().replace("(*)", ""), [t for _, t in self.tables.values()]
        used = (c for t in tables for c in t.columns if c.name.lower() in sql or " * " in sql)
        notes = [f"{quoted(column.name)} {column.note}" for column in used if column.note]
        return [f"[{note}]" for note in (*(note for t in tables for note in t.notes), *notes)]

    def result(self) -> str:
        if [each.type.name for each in self.db.extract_statements(self.sql)] != ["SELECT"]:
            raise ToolError("give one SELECT. This tool changes nothing.")
        header = [column[0] for column in self.db.execute(self.sql).description]
        rows = self.db.fetchmany(MOST_ROWS + 1)
        table = table_text([header, *([*map(_cell, row)] for row in rows[:MOST_ROWS])])
        more = [f"[Only the first {MOST_ROWS} rows. Add WHERE, GROUP BY or OFFSET.]"]
        # An aggregate of no rows still has one, which looks like a result.
        values = [value for row in rows for value in row if value is not None]
        misses = self.near_misses() if len(rows) < 2 and not any(values) else ()
        lines = [table if values or rows[1:] else NO_VALUE if rows else NO_ROWS, *misses]
        return "\n".join([*lines, *more * (len(rows) > MOST_ROWS), *self.blanks(), *self.notes()])

    def blanks(self) -> Iterator[str]:
        """`x != 1` also drops the rows where x is empty, so say how many there are."""
        negated = {name.strip('"') for name in re.findall(_NEGATED, self.sql.lower())}
        for path, (table, _) in self.tables.items() if negated else ():
            for name in (quoted(name) for name in self.columns(path) if name.lower() in negated):
                if empty := len(self.db.sql(f"FROM {table} WHERE {name} IS NULL")):
                    yield f"[Rows with no {name}: {empty:,}. To keep them, add OR {name} IS NULL.]"

    def near_misses(self) -> Iterator[str]:
        """For each text that the query looks for: where a table has it, or what is like it."""
        tables = (f"(FROM {name} SELECT COLUMNS(*)::TEXT)" for name, _ in self.tables.values())
        cells = " UNION ".join(f"FROM (UNPIVOT {table} ON COLUMNS(*))" for table in tables)
        like = "contains(lower(value), $1)::INT + jaro_winkler_similarity(lower(value), $1)"
        search = f"SELECT name, value, {like} FROM ({cells}) ORDER BY 3 DESC, 1 LIMIT 1"
        texts = re.findall(r"(?i)(=|like)\s*'%?((?:''|[^'%])+)%?'", self.sql) if cells else []
        for sign, text in texts[:3]:
            best = self.db.execute(search, [text.lower().replace("''", "'")]).fetchone()
            if best and best[2] > 0.85:
                fix = f" {TRY_LIKE} '%{text}%'." * (sign == "=" and 1 <= best[2] < 2)
                yield f"[{quoted(best[0])} has the value {clip(best[1], 80)!r}.{fix}]"
            else:
                yield f"[No cell has '{text}'. Use a value as it is written, or no such condition.]"

    def mend(self) -> None:
        """Correct a loosely spelt column, a stray `)` or `'`, and LIKE on a number or a date."""
        every = {name for path in self.tables for name in self.columns(path)}
        names = sorted((n for n in every if not re.fullmatch(_KEYWORD, n)), key=len, reverse=True)
        loose = {n: r"[\W_]{1,3}".join(re.findall(r"[^\W_]+", n)) or re.escape(n) for n in names}
        either = "|".join(f"({re.escape(n)}|{spelt})" for n, spelt in loose.items()) or "(?!)"
        self.sql = self.sql.removesuffix(")" * (self.sql.count(")") > self.sql.count("(")))
        if self.sql.count("'") % 2:
            self.sql = re.sub(r"(?<=\w)'(?=\w)", "''", self.sql)
        kept = rf"""{_TEXT}|file\d+\."[^"]*"|\b(?:group|order) by\b"""
        self.sql = re.sub(
            rf"""(?i){kept}|["`\[]?(?<!\w)(?:{either})["`\]]?(?![\w(])""",
            lambda found: quoted(names[found.lastindex - 1]) if found.lastindex else found[0],
            self.sql,
        )
        self.sql = re.sub(r"""(?i)"(?= (not )?i?like '[^a-z']*')""", '"::TEXT', self.sql)
        dates = (n for t in self.tables for n, kind in self.columns(t).items() if kind == "DATE")
        for name in map(quoted, dates):
            self.sql = self.sql.replace(f"{name} LIKE", f"strftime({name}, '{IN_WORDS}') ILIKE")


def _cell(value: object) -> object:
    if isinstance(value, float) and abs(value) < 1e10:
        return float(f"{value:.12g}")  # a long sum has noise in its last digits
    return "NULL" if value is None else clip(value, 1000) if isinstance(value, str) else value


def answer(workspace: Path, sql: str) -> str:
    base = Database(workspace, sql)
    try:
        try:
            return base.result()
        except (duckdb.ParserException, duckdb.BinderException):
            base.mend()
            return base.result()
    except duckdb.Error as error:
        said = re.split(r"\n\s*(?:LINE \d|Candidate|Did you mean)", str(error))[0]
        files = (f"'{p.as_posix()}'" for p in paths_in(workspace) if p.suffix.lower() in SUFFIXES)
        known = [*map(base.layout, base.tables), *base.notes()]
        known = known or [f"Name a file after FROM, in quotes: {listed(files, 10)}"]
        raise ToolError("\n".join([clip(re.sub(r"^\w+ Error: ", "", said), 400), *known])) from None


def overview(workspace: Path, path: str) -> str:
    lines = []
    for part in (parts := parts_of(Database(workspace, "").file(path)))[:10] or [""]:
        name = quoted(whole := f"{path}#{part}" if parts[1:] else path, "'")
        base = Database(workspace, f"SELECT * FROM {name} LIMIT 3")
        count = answer(workspace, f"SELECT count(*) FROM {name}").split("\n")[1].strip("| ")
        lines += [f"{int(count):,} rows. {base.layout(whole)} It starts:", base.result()]
        lines += base.categories(whole)
    return "\n".join([*lines, f'To use all rows, call query(sql="SELECT ... FROM {name}").'])


if __name__ == "__main__":
    csv.field_size_limit(2**30)
    for line in sys.stdin:
        job, text = json.loads(line)
        try:
            work = answer if job == "answer" else overview
            reply = True, work(Path(sys.argv[1]), encodable(text))
        except (ToolError, InputError, OSError, sqlite3.Error, duckdb.Error) as error:
            reply = False, str(error)
        print(json.dumps(reply), flush=True)
