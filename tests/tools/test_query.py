import asyncio
import datetime
import json
import random
import sqlite3
from pathlib import Path

import duckdb
import openpyxl
import pytest

from agent.tool import ToolError
from tests.tools.helpers import children, error, text, until, use
from tools import tables
from tools.files import ReadFile
from tools.tables import Query, loading, worker
from tools.tables.values import columns_of

CLEAN = """Id,Date,Region,Unit Price
001,2025-01-15,North,1250.5
002,2025-02-03,South,-80.25
003,2025-02-20,North,3100
004,2025-03-01,Süd,45
"""
SQL = """SELECT min(Id) AS id, max(Date) AS last, count(*) AS n, sum("Unit Price") AS sum
    FROM '{}' WHERE Region != 'süd' GROUP BY Region ORDER BY 1"""
RESULT = (
    "| id | last | n | sum |\n| 001 | 2025-02-20 | 2 | 4350.5 |\n| 002 | 2025-02-03 | 1 | -80.25 |"
)


def ask(sql):
    """In this process, which is quicker than the tool's own."""
    return worker.answer(Path.cwd(), sql)


def saved(dates, prices, sep=",", top="", end="", regions=("North", "South", "North", "Süd")):
    rows = zip(
        ("001", "002", "003", "004"), dates.split("|"), regions, prices.split("|"), strict=True
    )
    lines = [sep.join(f'"{c}"' if sep in c else c for c in row) for row in rows]
    return top + "\n".join([sep.join(["Id", "Date", "Region", "Unit Price"]), *lines]) + "\n" + end


ISO, PLAIN = "2025-01-15|2025-02-03|2025-02-20|2025-03-01", "1250.5|-80.25|3100|45"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        CLEAN.replace("\n002", "\n\n,,,\n002").replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        saved("15.01.2025|03.02.2025|20.02.2025|01.03.2025", "1.250,50|-80,25|3.100|45", ";"),
        saved("1/15/2025|2/3/2025|2/20/2025|3/1/2025", "$1,250.50|($80.25)|$3,100|$45"),
        saved(
            "15/01/25|03/02/25|20/02/25|01/03/25", "1 250,5 €|−80,25 €|3 100 €|45 €", ";", "sep=;\n"
        ),
        saved("15 Jan 2025|Feb 3, 2025|20-Feb-25|March 1st, 2025", "1'250.5|80.25-|3'100|45", "|"),
        saved("Wednesday, January 15, 2025|Mon 2/3/2025|Thu 2/20/2025|Sat., 1 Mar 2025", PLAIN),
        saved(ISO, PLAIN, top="Sales report,,,\nExported,today,,\n,,,\n"),
        saved(ISO, PLAIN, end="Total,,,4315.25\n"),
        saved(ISO, PLAIN, end=",,,4315.25\n"),
        CLEAN.replace("\n001", "\n,,,EUR\n001"),
        CLEAN.replace("\n003", "\nId,Date,Region,Unit Price\n003"),
        saved(ISO, PLAIN, regions=("North", "South", "NORTH", "Su\u0308d")),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(content):
    Path("a.csv").write_text(content, newline="")
    assert ask(SQL.format("a.csv")).partition("\n[")[0] == RESULT


def test_every_kind_of_file_is_a_table():
    Path("a.csv").write_text(CLEAN, "utf-16")
    header, *rows = (line.split(",") for line in CLEAN.splitlines())
    rows = [(id, datetime.date.fromisoformat(day), to, float(sum)) for id, day, to, sum in rows]
    book = openpyxl.Workbook()
    book.active.append(["A cover"])
    sheet = book.create_sheet("Sales")
    for row in (["Sales"], [], header, *rows):
        sheet.append(row)
    book.save("a.xlsx")
    with sqlite3.connect("a.db") as db:
        db.execute('CREATE TABLE sales(Id, Date, Region, "Unit Price")')
        db.executemany("INSERT INTO sales VALUES (?, ?, ?, ?)", [(*map(str, r),) for r in rows])
    db.close()
    records = [dict(zip(header, row, strict=True)) for row in rows[:3]]
    Path("a [1].json").write_text(json.dumps(records, default=str))
    duckdb.connect().execute("COPY (FROM 'a [[]1].json') TO 'a.parquet'")
    for name in ("a.csv", "a.xlsx", "a.xlsx#sales", "a.db", "a [1].json", "a.parquet"):
        assert ask(SQL.format(name)).partition("\n[")[0] == RESULT, name


def test_of_several_sheets_one_has_to_be_named():
    book = openpyxl.Workbook()
    for name, amount in (("Jan", 1), ("Feb", 2)):
        sheet = book.create_sheet(name)
        sheet.append(["Item", "Amount"]), sheet.append(["Tea", amount])
    book.save("a.xlsx")
    with pytest.raises(ToolError, match="#Jan, #Feb"):
        ask("FROM 'a.xlsx'")
    both = "SELECT Jan.Amount + Feb.Amount AS sum FROM 'a.xlsx#Jan' JOIN a.xlsx#Feb USING (Item)"
    assert ask(both) == "| sum |\n| 3 |"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("Name,x\nA,1\nB,2\nTotal,3\n", "Already left out: 'Total | 3'"),
        ("Name,x\nA,1\nB,2\nC,ask Bo\n", "is NULL in 1 of the rows ('ask Bo')"),
        ("Name;x\nA;1,250\nB;3,500\n", "in '1,250' the decimal mark is not clear"),
        ("Name,x\nA,01/02/2024\nB,03/04/2024\n", "may be day first or month first"),
        ("Name,x\nA,$5\nB,€7\n", "it mixes $, €"),
    ],
)
def test_nothing_is_left_out_or_guessed_in_silence(content, said):
    Path("a.csv").write_text(content)
    assert said in ask("SELECT max(x) FROM 'a.csv'")


@pytest.mark.parametrize(
    ("content", "count"),
    [
        ("Firm,Land,Sales\nShell,UK,1\nTotal,France,2\n", 2),
        ("North,12.5\nSouth,7.25\n", 2),
        ("Region,2023,2024\nNorth,1,2\n", 1),
        (",Amount\nNorth,1\nSouth,2\n", 2),
        ('Note,Amount\n"two\nlines",1\n', 1),
        ('Name\n"Red, Bo"\nJo\nAl\nEd\n', 4),
        ("Name,Amount\n", 0),
    ],
)
def test_the_rows_are_counted_right(content, count):
    Path("a.csv").write_text(content)
    assert ask("SELECT count(*) AS n FROM 'a.csv'") == f"| n |\n| {count} |"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b,c,d\n1,2,3,4\nRed, Bo,2,3,4\n", "more cells than the header: 'Red | Bo"),
        ("a,b\n1,2\n3,4\nRed, Bo,2\n", "more cells than the header: 'Red | Bo"),
        ('a,b\n1,"open\n2,x\n', "never closed"),
        ("", "it is empty"),
    ],
)
def test_a_broken_table_is_refused_with_the_cause(content, cause):
    Path("a.csv").write_text(content)
    with pytest.raises(ToolError, match=cause):
        ask("FROM 'a.csv'")


def test_numbers_read_back_however_they_are_spelt():
    pick = random.Random(1)
    for _ in range(200):
        cents = [pick.randint(-(10**9), 10**9) for _ in range(4)]
        group, mark = pick.choice([",.", ".,", " ,", "'.", "\xa0,"])
        form = pick.choice(["{}", "${}", "{} €", "CHF {}", "{}%"])
        cells = [
            form.format(f"{c / 100:_.2f}".replace(".", mark).replace("_", group)) for c in cents
        ]
        (column,) = columns_of("x", cells, {"."})
        assert [round(float(value) * 100) for value in column.values] == cents, cells


@pytest.mark.parametrize(
    "middle", ["7,1.5", "7,n/a\n8,1.5", "7,NaN\n8,1.5", ",\n7,1.5", '7,"$1.50"']
)
def test_a_large_file_is_right_even_if_its_ends_mislead(monkeypatch, middle):
    monkeypatch.setattr(loading, "LARGE", 100)
    monkeypatch.setattr(loading, "SAMPLE", 50)
    Path("a.csv").write_text("id,x\n" + "1,2\n" * 50 + middle + "\n" + "1,2\n" * 50)
    rows = 101 + ("8," in middle)
    assert f"| {rows} | 201.5 |" in ask("SELECT count(*), sum(x) FROM 'a.csv'")


def test_a_subtotal_or_a_leading_zero_deep_in_a_large_file_is_noticed(monkeypatch):
    monkeypatch.setattr(loading, "LARGE", 100)
    monkeypatch.setattr(loading, "SAMPLE", 50)
    half = "Reno,89501,2\n" * 50
    Path("a.csv").write_text(f"town,zip,x\n{half}Subtotal,,100\n{half}")
    assert "| 200 |" in ask("SELECT sum(x) FROM 'a.csv'")
    Path("b.csv").write_text(f"town,zip,x\n{half}Boston,02134,2\n{half}")
    assert "| 02134 |" in ask("SELECT zip FROM 'b.csv' WHERE town = 'Boston'")


def test_a_clean_large_file_is_not_held_to_the_limit_for_tidying(monkeypatch):
    for limit in ("LARGE", "LARGEST", "SAMPLE"):
        monkeypatch.setattr(loading, limit, 100)
    half = "Reno,2025-01-02,2\n" * 50
    Path("a.csv").write_text(f"firm's name,day,x\n{half}Total Oil,,0.5\n{half}")
    assert "| 200.5 |" in ask("SELECT sum(x) FROM 'a.csv'")


def test_a_name_may_be_spelt_loosely_and_a_wrong_one_gets_the_real_ones():
    Path("table.csv").write_text(CLEAN.replace("Id", "Order"))
    for name in ("Unit Price", "unit_price", "`Unit Price`", "[Unit Price]"):
        sql = f"SELECT order FROM table.csv WHERE Region != 'unit price' ORDER BY {name} LIMIT 1"
        assert ask(sql) == "| Order |\n| 002 |"
    with pytest.raises(ToolError, match='"Region" VARCHAR, "Unit Price" DOUBLE'):
        ask("SELECT cost FROM read_csv('table.csv')")
    with pytest.raises(ToolError, match=r"in quotes: 'table\.csv'"):
        ask("SELECT * FROM sales")


def test_it_reads_only_tables_in_the_workspace_and_changes_nothing(tmp_path, monkeypatch):
    (tmp_path / "out.csv").write_text("private\nswordfish\n")
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path / "in")
    Path("link.csv").symlink_to("../out.csv")
    Path("credentials.json").write_text('{"private": "swordfish"}')
    Path("a.json").write_text('{"a": 1}')
    for sql in (
        "FROM '../out.csv'",
        "FROM 'link.csv'",
        "FROM 'credentials.json'",
        "FROM read_text('cred' || 'entials.json')",
        "FROM 'cred*.json'",
        "FROM 'a.json', read_blob('*')",
        "COPY (FROM 'a.json' SELECT 2 AS a) TO 'a.json'",
        "FROM 'a.json'; SET enable_external_access = true",
        "INSTALL httpfs",
    ):
        with pytest.raises(ToolError) as refusal:
            ask(sql)
        assert "swordfish" not in str(refusal.value)
    assert Path("a.json").read_text() == '{"a": 1}'


async def test_a_query_is_ended_at_its_limits_and_the_next_one_works(monkeypatch):
    Path("a.csv").write_text(CLEAN)
    Path("duckdb.py").write_text("raise SystemExit")  # the workspace's modules are not ours
    tool = Query(Path.cwd())
    assert await text(tool, SQL.format("a.csv")) == RESULT
    assert (await use(tool, "FROM 'a.csv' WHERE false")).empty
    assert "Only the first 100 rows" in await text(tool, "FROM range(1000)")
    endless = "SELECT sum(hash(range)) FROM range(10000000000000)"
    running = asyncio.create_task(use(tool, endless))
    await until(lambda: not tool._idle)
    running.cancel()
    await until(lambda: not children())
    with monkeypatch.context() as patch:
        patch.setattr(tables, "MEMORY", 2**20)
        assert "of memory" in await error(tool, endless)
    assert await text(tool, SQL.format("a.csv")) == RESULT
    await tool.aclose()
    assert not children()


async def test_reading_a_long_table_gives_its_shape_and_points_to_query():
    Path("a.csv").write_text("Region,Units\n" + "North,2\n" * 5000)
    shown = await text(ReadFile(Path.cwd()), "a.csv")
    assert shown.startswith(
        """5,000 rows. The columns of 'a.csv' are "Region" VARCHAR, "Units" BIGINT."""
    )
    assert shown.count("| North | 2 |") == 3 and "query(" in shown
    assert (await text(ReadFile(Path.cwd()), "a.csv", line=1)).startswith("Region,Units\nNorth,2\n")
    assert not children()


async def test_a_long_table_names_the_values_of_a_column_that_has_few():
    teams = ["Sales"] * 3000 + ["HR", "Kids' wear", ""]
    rows = (f"{team},name {n % 9},{'long ' * 30}{n % 2},{n % 2}\n" for n, team in enumerate(teams))
    Path("a.csv").write_text("Team,Name,Note,Floor\n" + "".join(rows))
    shown = await text(ReadFile(Path.cwd()), "a.csv")
    said = [line for line in shown.splitlines() if "is one of" in line]
    assert said == ["""["Team" is one of 'HR', 'Kids'' wear', 'Sales', NULL.]"""]


def test_a_query_that_matches_nothing_says_what_the_table_has():
    Path("a.csv").write_text(CLEAN)
    assert ask("SELECT count(*) AS n FROM a.csv WHERE Id = 'nroth'").endswith(
        """| 0 |\n["Region" has the value 'North'.]"""
    )
    said = ask("SELECT max(Id) FROM a.csv WHERE Date LIKE '1999-%'")
    assert said.startswith(f"{tables.NO_VALUE}\n[No cell has '1999-'.")


def test_a_word_before_a_date_is_dropped_only_if_it_is_a_weekday():
    (column,) = columns_of("when", ["Before 2025-01-15", "Until 3 Feb 2025", "Due 1.3.2025"], {"."})
    assert column.type.startswith("VARCHAR")
    (column,) = columns_of("when", ["01/02/2025", "03/04/2025", "Paid 25/02/2025"], {"."})
    assert "day first or month first" in column.note  # a remark does not settle that


def test_an_empty_cell_is_not_taken_for_a_missing_row():
    Path("a.csv").write_text("name,paid\nAda,\nBo,3\n")
    assert "or the cell is empty" in ask("SELECT paid FROM a.csv WHERE name = 'Ada'")
    assert ask("SELECT paid FROM a.csv WHERE paid > 5") == "No rows."


@pytest.mark.parametrize("file", ["a.csv", "a.json"])
@pytest.mark.parametrize(
    ("condition", "told"),
    [
        ("\"Last State\" != 'paid'", True),
        ("last_state <> 'paid'", True),
        ("lower(a.\"Last State\") NOT IN ('paid')", True),
        ("Last State not like 'paid'", True),
        ('"Last State" != \'paid\' OR "Last State" IS NULL', False),
        ("\"Last State\" = 'due'", False),
        ("name != 'Cy'", False),
    ],
)
def test_the_rows_that_a_negation_drops_are_counted(file, condition, told):
    rows = [("Ada", None), ("Bo", "due"), ("Cy", "paid"), ("Di", None)]
    Path("a.csv").write_text("name,Last State\n" + "".join(f"{n},{s or ''}\n" for n, s in rows))
    Path("a.json").write_text(json.dumps([{"name": n, "Last State": s} for n, s in rows]))
    said = ask(f"SELECT name FROM '{file}' WHERE {condition}")
    assert "| Bo |" in said and ('[Rows with no "Last State": 2.' in said) == told


@pytest.mark.parametrize(
    "condition",
    [
        "name = 'O'Brien'",
        "name LIKE '%brien%')",
        "day LIKE '%march 2025%'",
        "day LIKE 'March 4%'",
        "day LIKE '2025-03%'",
        "'name' LIKE '%brien'",
        "x > 0 AND 'Name' <> 'Lee'",
        "'x' = 1",
        "'Lee' != name",  # a text may come first
        "'Mr Lee' != 'Mr ' || name",
        "'ours' LIKE '%' || substr(name, 1, 1) || '%'",
        "name BETWEEN 'M' AND 'P' = true",
    ],
)
def test_a_usual_slip_is_mended(condition):
    Path("a.csv").write_text("name,day,x\nO'Brien,2025-03-04,1\nLee,2024-03-05,2\n")
    assert ask(f"SELECT x FROM 'a.csv' WHERE {condition}") == "| x |\n| 1 |"


def test_only_a_text_that_is_part_of_a_cell_is_told_of_like():
    Path("a.csv").write_text('town,x\n"Lima, Ohio",1\nReno,2\n')
    said = ask("SELECT count(*) FROM a.csv WHERE town = 'Ohio'")
    assert said.endswith("use LIKE '%Ohio%'.]")
    for condition in ("town = 'Reno' AND x = 1", "town LIKE '%Ohio%' AND x = 2", "town = 'Oslo'"):
        assert "LIKE" not in ask(f"SELECT count(*) FROM a.csv WHERE {condition}")


def test_a_log_is_a_table_of_lines():
    Path("a.log").write_bytes(b'INFO "up\r\n\r\nERROR a, b\r\nerror c\r\n')
    sql = "-- it's from b.csv\n"
    sql += "SELECT count(*) n, max(number) AS last FROM a.log WHERE line LIKE '%ERROR%'"
    assert ask(sql) == "| n | last |\n| 2 | 4 |"


@pytest.mark.parametrize(
    "name", ["From", "Desc", "In", "Limit", "Where", "Or", "As", "Order", "To"]
)
def test_mending_keeps_a_keyword_that_is_also_a_column(name):
    Path("a.csv").write_text(f"{name},In stock\nx,1\ny,2\nz,3\n")
    rest = "WHERE In stock IN (1, 2) OR false ORDER BY In stock DESC LIMIT 1"
    assert ask(f'SELECT "{name}" AS n FROM a.csv {rest}') == "| n |\n| y |"
