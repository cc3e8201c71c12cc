"""Documents are read, searched and attached as text with places, and are never written."""

import datetime as dt
import io
import json
import random
import re
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import docx
import openpyxl
import pptx
import pypdfium2
import pytest
from PIL import Image

from agent.keys import HIDDEN
from agent.support.files import InputError
from tests.tools.helpers import error, text, use
from tools.files import EditFile, FindText, ReadFile, WriteFile
from tools.search import Search
from tools.workspace import documents
from tui.session.typed.attachments import mentioned

SCAN = "q 595 0 0 842 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q "
W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
PAGE = "<head><title>Shop</title></head><h2>Hours</h2><p>The caf&eacute; shuts at 6.</p>\n"
CELLS = [
    {"source": ["# Trial\n", "Notes"]},
    {"source": "print(6 * 7)", "outputs": [{"text": ["yield was 42\n"]}]},
]


def lines(*rows):
    return f"BT /F 12 Tf 14 TL 50 830 Td {' '.join(f'({row}) ' + chr(39) for row in rows)} ET"


def stream(content, more=""):
    return f"<<{more}/Length {len(content)}>>stream\n{content}\nendstream"


def pdf(name, *pages, page_has="", trailer=""):
    """The pages inherit their size, A4. Object 3 is the look of a form's field."""
    fonts = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{4 + 2 * at} 0 R" for at in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}/MediaBox[0 0 595 842]>>",
        stream("BT /F 12 Tf 2 5 Td (Filled in) Tj ET", f"/Subtype/Form/BBox[0 0 99 20]{fonts}"),
    ]
    for content in pages:
        page = f"/Type/Page/Parent 2 0 R/Contents {len(objects) + 2} 0 R"
        objects += [f"<<{page}{fonts}{page_has}>>", stream(content)]
    body = "".join(f"{at} 0 obj\n{each}\nendobj\n" for at, each in enumerate(objects, 1))
    Path(name).write_text(f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>\n%%EOF\n")


def repack(name, changes):
    with zipfile.ZipFile(name) as packed:
        parts = {part: packed.read(part) for part in packed.namelist()}
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as packed:
        for part in parts | changes:
            packed.writestr(part, changes.get(part, bytes)(parts.get(part, b"")))


def workbook(name, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(name)
    return book


def picture():
    Image.new("L", (9, 9)).save(data := io.BytesIO(), "PNG")
    return data


@pytest.fixture
def papers():
    pdf("lease.pdf", lines("Lease", "# not a heading"), lines("Terms", "The deposit is 1800."))
    word = docx.Document()
    word.add_heading("Rules", 1)
    word.add_heading("Pets", 2)
    word.add_paragraph("No ").add_run("ferrets").bold = True
    word.save("rules.docx")
    book = workbook("sales.xlsx", ["Region"])
    book.create_sheet("Costs").append(["Heating", 900])
    book.save("sales.xlsx")
    deck = pptx.Presentation()
    for title in ("Plan", "Launch in Lisbon"):
        deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = title
    deck.save("deck.pptx")
    Path("shop.html").write_text(PAGE)
    Path("trial.ipynb").write_text(json.dumps({"cells": CELLS}))


async def read(path, **args):
    return await text(ReadFile(Path.cwd()), path, **args)


async def find(*args):
    return await text(FindText(Path.cwd()), *args)


async def refusal(path):
    return await error(ReadFile(Path.cwd()), path)


@pytest.mark.parametrize(
    ("word", "hit"),
    [
        ("deposit", "lease.pdf:9: [page 2] The deposit is 1800."),
        ("not a heading", "lease.pdf:4: [page 1] \\# not a heading"),
        ("no ferrets", "rules.docx:5: [Pets] No ferrets"),
        ("heating", "sales.xlsx:7: [sheet Costs] | Heating | 900 |"),
        ("lisbon", "deck.pptx:7: [slide 2] Launch in Lisbon"),
    ],
)
async def test_a_hit_names_its_place_and_opens_there(papers, word, hit):
    assert await find(word) == hit
    name, line, _ = hit.split(":")
    assert word in (await read(name, line=int(line), lines=1)).lower()


@pytest.mark.parametrize(
    ("word", "source"),
    [
        ("deposit", "lease.pdf:8 > page 2"),
        ("ferrets", "rules.docx:5 > Rules > Pets"),
        ("heating", "sales.xlsx:7 > sheet Costs"),
        ("lisbon", "deck.pptx:7 > slide 2"),
        ("café", "shop.html#text:5 > Shop > Hours"),
        ("yield", "trial.ipynb#text:10 > cell 2"),
    ],
)
async def test_search_names_the_place_and_it_opens_there(papers, word, source):
    hit = await text(Search(Path.cwd()), word)
    assert hit.endswith(f" ({source})")
    name, line = source.split(" >")[0].split(":")
    assert (await read(name, line=int(line))).startswith(hit.removesuffix(f" ({source})"))


async def test_a_paragraph_that_stands_twice_has_the_line_of_each():
    pdf("twice.pdf", lines("Sign here."), lines("Sign here."))
    hits = await text(Search(Path.cwd()), "sign")
    assert sorted(re.findall(r":(\d+) > page (\d)", hits)) == [("3", "1"), ("7", "2")]


async def test_a_long_document_is_read_whole_page_by_page():
    workbook("long.xlsx", *([n, "é" * 20] for n in range(2000)))
    whole, offset = "", 0
    while True:
        page, _, more = (await read("long.xlsx", offset=offset, lines=9999)).partition("\n[")
        whole += page
        if not more:
            break
        offset = int(re.search(r"offset=(\d+)", more)[1])
    assert offset and re.findall(r"\d+", whole) == [str(n) for n in range(2000)]


def test_documents_are_attached_as_text(papers):
    task = "See @lease.pdf:9, @rules.docx and @shop.html#text."
    attached = mentioned(task, Path.cwd()).text
    assert "lines 9 to 9:\nThe deposit is 1800." in attached
    assert "## Pets\n\nNo ferrets" in attached and "The café shuts" in attached
    assert PAGE.strip() in mentioned("@shop.html", Path.cwd()).text


async def test_html_and_notebooks_stay_source(papers):
    assert await read("shop.html") == PAGE
    assert json.loads(await read("trial.ipynb")) == {"cells": CELLS}
    assert (await find("<h2>")).startswith("shop.html:1: <head>")
    await text(EditFile(Path.cwd()), "shop.html", "at 6", "at 7")
    assert await read("shop.html#text") == "# Shop\n\n## Hours\n\nThe café shuts at 7.\n"


@pytest.mark.parametrize(
    "name", ["lease.pdf", "rules.docx", "sales.xlsx", "shop.html#text", "a.xls"]
)
async def test_no_document_is_written(papers, name):
    before = {file: file.read_bytes() for file in Path().glob("*.*") if file.is_file()}
    write, edit = WriteFile(Path.cwd()), EditFile(Path.cwd())
    assert "can only be read" in write.preview({"path": name, "content": "x"})
    assert "can only be read" in await error(write, name, "x")
    assert "can only be read" in await error(write, name, "x", True)
    assert "can only be read" in await error(edit, name, "Lease", "x")
    assert {file: file.read_bytes() for file in Path().glob("*.*") if file.is_file()} == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
async def test_text_under_a_documents_name_is_text(encoding):
    Path("bank.xls").write_text("Day\tSum\nMonday\t12\n", encoding)
    assert await read("bank.xls") == "Day\tSum\nMonday\t12\n"
    assert await find("monday") == "bank.xls:2: Monday\t12"


async def test_a_workbooks_values():
    book = workbook(
        "book.xlsx",
        ["Report"],
        [],
        ["North", dt.date(2024, 3, 1), 12.0, 0.1 + 0.2, "007"],
        [None, dt.datetime(2024, 3, 2, 14, 30), None, 0, 1234567890123456],
        ["a|b\nc", dt.time(8, 15), None, True],
    )
    for cells in ("A1:E1", "A3:A4", "C3:C4"):
        book.active.merge_cells(cells)
    book.create_sheet("Empty")
    book.create_sheet("Costs")["B2"] = -0.5
    book.save("book.xlsx")
    assert (await read("book.xlsx")).split("\n\n") == [
        "# sheet Sheet",
        "| Report |  |  |  |  |\n"
        "| North | 2024-03-01 | 12 | 0.3 | 007 |\n"
        "| North | 2024-03-02 14:30:00 |  | 0 | 1234567890123456 |\n"
        "| a\\|b c | 08:15:00 |  | True |  |",
        "# sheet Empty",
        "# sheet Costs",
        "|  | -0.5 |\n",
    ]


@pytest.mark.parametrize("cell", ["=1+1", "#DIV/0!"])
async def test_a_formula_with_no_result_is_not_just_an_empty_cell(cell):
    workbook("book.xlsx", ["Total", cell])
    assert (await read("book.xlsx")).startswith("[Not read: formulas with an error or no saved")


async def test_an_opendocument_sheet():
    prefixes = ("office", "table", "text")
    spaces = (f'xmlns:{p}="urn:oasis:names:tc:opendocument:xmlns:{p}:1.0"' for p in prefixes)
    cells = '<table:table-cell office:value-type="date" office:date-value="2024-03-01"/>'
    cells += '<table:table-cell office:value-type="float" office:value="12"/>'
    table = (
        f'<table:table table:name="Log"><table:table-row>{cells}</table:table-row></table:table>'
    )
    root = "office:document-content"
    with zipfile.ZipFile("log.ods", "w") as packed:
        packed.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        packed.writestr("META-INF/manifest.xml", "<manifest/>")
        packed.writestr("content.xml", f"<{root} {' '.join(spaces)}>{table}</{root}>")
    assert await read("log.ods") == "# sheet Log\n\n| 2024-03-01 | 12 |\n"


async def test_no_part_of_a_word_file_is_lost():
    word = docx.Document()
    word.sections[0].header.paragraphs[0].text = "Draft"
    word.sections[0].footer.paragraphs[0].text = "Ref 77"
    word.styles["Heading 1"].style_id = "berschrift1"  # as a German Word saves it
    word.add_heading("Miete", 1)
    word.add_comment(word.add_paragraph("Rent").runs, "Too high")
    table = word.add_table(3, 2)
    table.cell(2, 0).merge(table.cell(2, 1)).text = "Both"
    table.cell(0, 0).merge(table.cell(1, 0)).text = "Flat"
    table.cell(0, 1).text, table.cell(1, 1).text = "900", "950"
    word.save("lease.docx")
    note = '<w:footnote w:id="1"><w:p><w:r><w:t>Monthly.</w:t></w:r></w:p></w:footnote>'
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/footnotes"
    link = f'<Relationship Id="n" Type="{kind}" Target="footnotes.xml"/></Rel'.encode()
    mark = b'Rent</w:t><w:footnoteReference w:id="1"/></w:r>'
    mark += b"<w:moveFrom><w:r><w:t>moved away</w:t></w:r></w:moveFrom>"
    mark += b"<w:ins><w:r><w:t> due</w:t></w:r></w:ins>"
    declared = b'<Override PartName="/word/footnotes.xml" ContentType="text/xml"/></Types>'
    changes = {
        "[Content_Types].xml": lambda xml: xml.replace(b"</Types>", declared),
        "word/footnotes.xml": lambda _: f"<w:footnotes {W}>{note}</w:footnotes>",
        "word/_rels/document.xml.rels": lambda xml: xml.replace(b"</Rel", link),
        "word/document.xml": lambda xml: xml.replace(b"Rent</w:t></w:r>", mark),
    }
    repack("lease.docx", changes)
    assert (await read("lease.docx")).split("\n\n") == [
        *("# Miete", "Rent[1] due", "| Flat | 900 |\n|  | 950 |\n| Both |  |"),
        *("# header", "Draft", "# footer", "Ref 77", "# comments", "Too high"),
        *("# footnotes", "[1]Monthly.\n"),
    ]


async def test_a_slides_groups_tables_pictures_and_notes():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[6])
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "one\vtwo"
    slide.shapes.add_table(1, 2, 0, 0, 99, 99).table.cell(0, 1).text = "cell"
    slide.shapes.add_picture(picture(), 0, 0)
    slide.notes_slide.notes_text_frame.text = "Smile."
    deck.save("deck.pptx")
    shown = "# slide 1\n\none\ntwo\n|  | cell |\n[picture or chart]\nNotes: Smile.\n"
    assert await read("deck.pptx") == shown


async def test_a_pdfs_form_and_divided_words():
    field = "/Annots[<</Subtype/Widget/FT/Tx/Rect[50 500 149 520]/AP<</N 3 0 R>>>>]"
    pdf("form.pdf", lines("The depo-", "sit of Jean-", "Paul"), page_has=field)
    assert await read("form.pdf") == "# page 1\n\nThe deposit of Jean-Paul\nFilled in\n"


async def test_scanned_pages_are_named_by_every_tool():
    pdf("mixed.pdf", lines("Cover"), SCAN, "", SCAN + lines("Scanned with an app"))
    named = "scanned page 2, page 4"
    assert (await read("mixed.pdf")).startswith(f"[Not read: {named}.]")
    assert f"[Not searched, {named}: mixed.pdf.]" in await find("deposit")
    assert named in await text(Search(Path.cwd()), "deposit")
    assert named in mentioned("@mixed.pdf", Path.cwd()).text


def spoil(name):
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{'1' * 64}>/U<{'2' * 64}>>>/ID[<00><00>]"
    match name:
        case "scan.pdf":
            pdf(name, SCAN, SCAN)
        case "scan.docx":
            (word := docx.Document()).add_picture(picture())
            word.save(name)
        case "locked.pdf":
            pdf(name, lines("x"), trailer=lock)
        case "locked.docx" | "locked.xlsx" | "locked.pptx":
            container = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600)
            Path(name).write_bytes(container + "EncryptedPackage".encode("utf-16-le"))
        case "cut.xlsx" | "passwords.docx" | "passwords.pptx":
            workbook(name, ["x"])
            Path(name).write_bytes(Path(name).read_bytes()[:900])
        case "cut.pdf" | "empty.pdf":
            Path(name).write_bytes(b"%PDF-1.7\n1 0" * (name == "cut.pdf"))
        case "bomb.xlsx":
            workbook(name, ["x"])
            repack(name, {"xl/sharedStrings.xml": lambda _: bytes(52 * 2**20)})
        case "wide.xlsx" | "corner.xlsx":
            last = "Z300000" if name == "wide.xlsx" else "XFD1048576"
            (book := workbook(name, ["x"])).active[last] = 1
            book.save(name)
        case "huge.pdf":
            with open(name, "wb") as file:
                file.truncate(101 * 2**20)
        case "long.pdf":
            with pypdfium2.PdfDocument.new() as long:
                for _ in range(5001):
                    long.new_page(9, 9)
                long.save(name)


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        *((f"scan.{kind}", "scanned") for kind in ("pdf", "docx")),
        *((f"locked.{kind}", "encrypted") for kind in ("pdf", "docx", "xlsx", "pptx")),
        *((name, "damaged") for name in ("cut.xlsx", "cut.pdf", "empty.pdf")),
        *((name, "damaged") for name in ("passwords.docx", "passwords.pptx")),
        ("bomb.xlsx", "over the limit of 50 MB unpacked"),
        ("wide.xlsx", "over the limit of 5,000,000 cells"),
        ("corner.xlsx", "Cell limit exceeded"),
        ("huge.pdf", "over the limit of 100 MB"),
        ("long.pdf", "over the limit of 5,000 pages"),
    ],
)
async def test_what_cannot_be_read_is_named_by_every_tool(name, reason):
    spoil(name)
    assert f"Cannot read {name}: {reason}" in await refusal(name)
    assert re.search(rf"Not searched, {reason}.*: {name}", await find("x"))
    assert f"{name}: {reason}" in await text(Search(Path.cwd()), "zebra")
    with pytest.raises(InputError, match=reason):
        mentioned(f"@{name}", Path.cwd())


@pytest.mark.parametrize("name", ["lease.pdf", "rules.docx", "sales.xlsx", "deck.pptx"])
async def test_no_damage_gives_a_traceback(papers, name):
    dice, whole = random.Random(1), Path(name).read_bytes()
    for number in range(25):
        at = dice.randrange(len(whole))
        Path(f"{number}{name}").write_bytes(whole[:at] + dice.randbytes(20) + whole[at + 20 :])
        seen = await use(ReadFile(Path.cwd()), f"{number}{name}")
        assert seen.text.strip() and not seen.traceback


async def test_secrets_in_a_document_are_hidden():
    Path(".env").write_text("DB_PASSWORD=plum-tree-4417\n")
    workbook("logins.xlsx", ["database", "plum-tree-4417"])
    held = ReadFile(Path.cwd())
    shown = [await read("logins.xlsx"), await find("database")]
    shown += [await text(Search(Path.cwd()), "database")]
    assert all(HIDDEN in each and "plum" not in each for each in shown)
    Path("page.html").symlink_to(".env")
    assert held.needs_approval({"path": "page.html#text"})


async def test_a_document_that_git_ignores_is_named_and_not_converted(papers):
    Path(".gitignore").write_text("*.pdf\n")
    assert "[Not searched, ignored by git: lease.pdf." in await find("deposit")
    assert "[page 2]" in await find("deposit", "lease.pdf")


def test_the_cache_follows_changes_and_is_bounded(monkeypatch):
    monkeypatch.setattr(documents, "CACHED", 30)
    pdf(one := Path("one.pdf").resolve(), lines("first"))
    assert documents.converted(one) is documents.converted(one)
    pdf(one, lines("second"))
    assert "second" in (kept := documents.converted(one)).text
    pdf(two := Path("two.pdf").resolve(), lines("another"))
    documents.converted(two)
    assert documents.converted(one) is not kept


def test_threads_convert_at_once():
    files = [Path(f"{number}.pdf").resolve() for number in range(40)]
    for file in files:
        pdf(file, *[lines(file.stem)] * 5)
    with ThreadPoolExecutor(8) as pool:
        texts = [each.text for each in pool.map(documents.converted, files)]
    assert [each.split()[-1] for each in texts] == [file.stem for file in files]


def test_no_library_is_imported_until_a_document_is_read():
    Path("a.txt").write_text("plain")
    code = "import sys, pathlib, tools.files as f; f.FindText(pathlib.Path()).run('plain');"
    code += "print(*{'pypdfium2', 'docx', 'pptx', 'python_calamine', 'bs4'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""
