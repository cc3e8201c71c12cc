"""Documents as Markdown, whose headings are the places: "# page 3", "# sheet Sales", "## Rent"."""

import contextlib
import json
import re
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from agent.support.files import Decoded, InputError, decode, plain_newlines
from agent.support.text import encodable, listed

SUFFIXES = (".pdf", ".docx", ".pptx", ".xlsx", ".xlsm", ".xls", ".ods")
SOURCES = (".html", ".htm", ".ipynb")  # people edit these, so they are converted only on request
CACHED = 64_000_000  # characters
SCANNED = "[scanned, or a picture: not read]"
NO_VALUE = rb'<c [^>t]*(t="e"|><f>[^<]*</f>(<v ?/>|<v></v>|</c>))'  # in a sheet's XML
SIGNS = {"p": "\n", "br": "\n", "tab": "\t", "noBreakHyphen": "-", "blip": "[picture]"}
MARKS = r"(?m)^# (page|slide|sheet|cell) .*|\[(picture|scanned)[^]]*\]"
_cache: dict[tuple[Path, int, int, int], Decoded] = {}
_lock = threading.Lock()  # PDFium too may have only one thread at a time


def source_of(path: str) -> str:
    """The file that a request such as `index.html#text` means."""
    bare = path.removesuffix("#text")
    return bare if bare.lower().endswith(SOURCES) else path


def is_document(file: Path) -> bool:
    """One that only the converter can read. A bank's ".xls" that is really text is none."""
    head = b""
    with contextlib.suppress(OSError), file.open("rb") as stream:
        head = stream.read(8000)
    if file.suffix.lower() not in SUFFIXES:
        return head.startswith(b"%PDF-")
    return bool(re.search(rb"\A(\Z|PK\x03|\xd0\xcf)|%PDF-", head)) or "\0" in decode(head).text


def read_document(file: Path) -> Decoded:
    if not (document := converted(file)).text:
        raise InputError(f"Cannot read {file.name}: {document.doubt}.")
    return document


def converted(file: Path) -> Decoded:
    """Its doubt names what was left out or, if it has no text, the reason."""
    key = (file, (status := file.stat()).st_size, status.st_mtime_ns, status.st_ctime_ns)
    with _lock:
        if key not in _cache:
            try:
                _cache[key] = _convert(file)
            except Exception as error:  # each library has errors of its own
                _cache[key] = Decoded("", "", _reason(error, file))
            while sum(len(each.text) for each in _cache.values()) > CACHED:
                del _cache[next(iter(_cache))]
        return _cache[key]


def _reason(error: Exception, file: Path) -> str:
    said = str(error).replace(str(file), "")
    if isinstance(error, InputError | ImportError | PermissionError) or "limit exceeded" in said:
        return said
    if "password" in said or "EncryptedPackage".encode("utf-16-le") in file.read_bytes():
        return "encrypted (save a copy without the password)"
    return "damaged, or not what its name says"


def _limit(count: float, most: int, unit: str) -> None:
    if count > most:
        raise InputError(f"over the limit of {most:,} {unit} (split it)")


def _convert(file: Path) -> Decoded:
    import zipfile

    kind, doubt = file.suffix.lower(), ""
    _limit(size := file.stat().st_size / 2**20, 8 if kind in (".html", ".htm") else 100, "MB")
    with contextlib.suppress(zipfile.BadZipFile), zipfile.ZipFile(file) as packed:
        _limit(sum(p.file_size for p in packed.filelist) / 2**20 - size, 50, "MB unpacked")
        if any(re.search(NO_VALUE, packed.read(p)) for p in packed.namelist() if "/sheet" in p):
            doubt = "formulas with an error or no saved result, which look empty"
    readers = {".docx": _word, ".pptx": _slides, ".ipynb": _notebook, ".html": _html, ".htm": _html}
    blocks = readers.get(kind, _workbook if kind in SUFFIXES[3:] else _pdf)(file)
    text = encodable("\n\n".join(filter(None, blocks))).replace("\0", "")
    _limit(len(text), 16_000_000, "characters")
    if not re.sub(MARKS, "", text).strip():
        raise InputError("scanned, all pictures or blank (a scan needs OCR first)")
    if scans := re.findall(rf"(?m)^# (page \d+)\n\n{re.escape(SCANNED)}", text):
        doubt = f"scanned {listed(scans, 10)}"
    return Decoded(f"[Not read: {doubt}.]\n\n" * bool(doubt) + text + "\n", "utf-8", doubt)


def _plain(text: str) -> str:
    """So that no line of it makes a heading or a fence."""
    lines = plain_newlines(text).replace("\v", "\n").strip()
    return re.sub(r"(?m)^ {0,3}(?=#+\s|```|~~~|[=-]+ *$)", r"\\", lines)


def cell_text(value: object) -> str:
    if isinstance(value, float):  # 15 digits, as a spreadsheet shows them
        return f"{value:.0f}" if value.is_integer() else f"{value:.15g}"
    return " ".join(str(value).replace("\0", "").split())


def table_text(rows: Iterable[Iterable[object]]) -> str:
    cells = ([cell_text(value).replace("|", "\\|") for value in row] for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in cells if any(row))


def _pdf(file: Path) -> Iterator[str]:
    from pypdfium2 import PdfDocument, raw

    with PdfDocument(file) as pdf:
        _limit(len(pdf), 5_000, "pages")
        for index in range(len(pdf)):
            raw.FPDFPage_Flatten(pdf[index], 0)  # what is filled into a form becomes text
            with contextlib.closing(pdf[index]) as page:
                # FFFE is a hyphen at a line's end. Before a small letter, it only divides a word.
                text = re.sub("\ufffe(?=[a-z])", "", page.get_textpage().get_text_range().strip())
                # A scan may bear a few words, such as a stamp or a page number.
                boxes = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
                large = (top - bottom > page.get_height() / 2 for _, bottom, _, top in boxes)
                scan = len(text) < 200 and any(large if text else page.get_objects())
            yield from (f"# page {index + 1}", SCANNED * scan, _plain(text.replace("\ufffe", "-")))


def _word(file: Path) -> Iterator[str]:
    from docx import Document, oxml

    word = Document(str(file))
    # A style's id is in the writer's language, but its name is not.
    levels = {s.style_id: s.name[-1] for s in word.styles if re.match(r"Heading \d$", s.name or "")}
    for each in word.element.xpath("(//w:p | //w:tbl)[not(ancestor::w:p or ancestor::w:tbl)]"):
        if each.tag.endswith("tbl"):
            rows = (row.xpath("w:tc | w:sdt/*/w:tc") for row in each.xpath("w:tr | w:sdt//w:tr"))
            yield table_text(
                (_words(c) * (i < 1) for c in r for i in range(c.grid_span)) for r in rows
            )
        else:
            text, level = _plain(_words(each)), int(levels.get(each.style, 0))
            yield " ".join(["#" * level, *text.split()]) if level and text else text
    for link in word.part.rels.values():
        if kind := re.search("(header|footer|footnotes|endnotes|comments)$", link.reltype):
            text = _plain(_words(oxml.parse_xml(link.target_part.blob)))
            yield text and f"# {kind[0]}\n\n{text}"


def _words(element: Any) -> str:
    """The library's own `text` leaves out tracked insertions, form fields and text boxes."""
    tag = str(element.tag).rpartition("}")[2]
    if re.fullmatch("(foot|end)note(Reference)?", tag) and len(element.attrib) == 1:
        return f"[{element.values()[0]}]" + "".join(map(_words, element))
    inside = () if tag in ("Fallback", "moveFrom", "del", "pPr") else map(_words, element)
    return (element.text or "") if tag == "t" else "".join(inside) + SIGNS.get(tag, "")


def _slides(file: Path) -> Iterator[str]:
    from pptx import Presentation

    for number, slide in enumerate(Presentation(str(file)).slides, 1):
        find = slide.element.xpath
        lines = [each.text for each in find(".//a:p[not(ancestor::a:tr)]")]
        lines += [table_text([cell.text for cell in row.tc_lst] for row in find(".//a:tr"))]
        lines += ["[picture or chart]" for _ in find(".//p:pic | .//a:graphicData[not(a:tbl)]")]
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame):
            lines.append(notes.text and f"Notes: {notes.text}")
        yield from (f"# slide {number}", _plain("\n".join(filter(None, lines))))


def _workbook(file: Path) -> Iterator[str]:
    for name, rows in sheets(file):
        yield from (f"# sheet {name}", table_text(rows))


def sheets(file: Path) -> Iterator[tuple[str, list[list[Any]]]]:
    from python_calamine import load_workbook

    with file.open("rb") as stream, load_workbook(stream) as book:
        merged = file.suffix.lower() != ".ods"  # the library has none for that format
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=merged)
            _limit(sheet.total_height * sheet.total_width, 5_000_000, "cells in a sheet")
            rows = sheet.to_python(skip_empty_area=False)
            for (top, left), (bottom, _) in sheet.merged_cell_ranges if merged else ():
                for row in rows[top + 1 : bottom + 1]:  # a label holds for each of its rows
                    if left < len(row) and isinstance(rows[top][left], str):
                        row[left] = rows[top][left]
            yield sheet.name, rows


def _html(file: Path) -> Iterator[str]:
    from tools.web.page_text import markdown

    yield markdown(plain_newlines(decode(file.read_bytes()).text), "")


def _notebook(file: Path) -> Iterator[str]:
    for number, cell in enumerate(json.loads(file.read_bytes())["cells"], 1):
        yield from (f"# cell {number}", _plain("".join(cell["source"])))
        for out in cell.get("outputs", ()):
            text = out.get("text") or out.get("data", {}).get("text/plain") or out.get("evalue", "")
            yield _plain(f"Output: {''.join(text)}")
