"""A fetched page as text: HTML becomes Markdown, and other text stays as it is."""

import contextlib
import re
import warnings
from urllib.parse import urljoin

from bs4 import BeautifulSoup
from markdownify import MarkdownConverter
from w3lib.encoding import html_to_unicode

from agent.tool import ToolError
from tools.web.client import Page

_CLUTTER = "head, script, style, noscript, template, svg, iframe, nav, body > footer, [hidden]"
_MEDIA = ("image/", "audio/", "video/", "font/", "application/pdf")


def page_text(page: Page) -> str:
    untyped = not page.kind and page.body.lstrip()[:14].lower().startswith((b"<!doctype", b"<html"))
    text = html_to_unicode(f"charset={page.charset}" if page.charset else None, page.body)[1]
    if (page.kind.startswith(_MEDIA) and "xml" not in page.kind) or "\0" in text:
        raise ToolError(f"that is a binary file of {len(page.body)} bytes, not text.")
    return markdown(text, page.url) if untyped or "html" in page.kind else text


def markdown(html: str, url: str) -> str:
    warnings.filterwarnings("ignore", module=__name__)  # its advice is for programmers
    soup = BeautifulSoup(html, "html.parser")
    title = soup.title.get_text(strip=True) if soup.title else ""
    if base := soup.select_one("base[href]"):
        with contextlib.suppress(ValueError):
            url = urljoin(url, str(base["href"]))
    for tag in soup.select(_CLUTTER):
        if tag.name != "head" or not tag.find("body"):  # an unclosed head holds the whole page
            tag.extract()
    for tag in soup.select("img"):
        tag.replace_with(str(tag.get("alt") or ""))
    for tag in soup.select("a[href]"):
        with contextlib.suppress(ValueError):
            tag["href"] = urljoin(url, str(tag["href"]))
    converter = MarkdownConverter(
        heading_style="ATX", escape_underscores=False, escape_asterisks=False
    )
    try:
        text: str = converter.convert_soup(soup)
    except RecursionError:
        text = soup.get_text("\n", strip=True)
    text = re.sub(r"\n\s*\n", "\n\n", text).strip()
    return text if title in text else f"# {title}\n\n{text}".strip()
