"""Time `find_text` beside `grep -rI` on a large tree, and print a Markdown table.

    python -m benchmarks.find_text [FOLDER]

The tree is a copy of the folder, by default this Python's installed packages, with 300 photos and
a .gitignore of 150 lines added. It exits with 1 if a search takes over three times as long as grep.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tools.files import FindText

TARGET = 3
# Each is rare, as find_text stops at 100 lines and grep does not.
SEARCHES = {
    "QuillonError": "-F",
    "quillon": "-iF",
    "the port's harbour": "-iF",
    "Quillon|Ricasso": "-E",
    r"def \w+_quillon\(": "-iE",
    "Счёт за январь": "-F",
    "crème brûlée": "-iF",
    "январь": "-iF",
}


def plant(source, tree):
    shutil.copytree(source, tree, ignore=shutil.ignore_patterns("__pycache__", ".git*"))
    for number in range(300):
        (tree / f"photo{number}.jpg").write_bytes(
            b"\xff\xd8\xff\xe0\0\x10JFIF\0" + os.urandom(2**20)
        )
    ignored = (f"*.ext{number}\nmade{number}/\n/out{number}/*.tmp\n" for number in range(50))
    (tree / ".gitignore").write_text("".join(ignored))


def seconds(work, *args, **more):
    """Of CPU, as the tree is in the page cache, and so that a busy machine matters less."""

    def used():
        children = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.process_time() + children.ru_utime + children.ru_stime

    began = used()
    work(*args, **more)
    return used() - began


def main():
    source = sys.argv[1] if sys.argv[1:] else Path(pytest.__file__).parent.parent
    with tempfile.TemporaryDirectory() as scratch:
        plant(source, tree := Path(scratch, "tree"))
        sizes = [file.stat().st_size for file in tree.rglob("*") if file.is_file()]
        print(f"{len(sizes):,} files, {sum(sizes) / 2**20:,.0f} MB\n")
        print("| Pattern | `find_text` | `grep -rI` | Ratio |\n|---|---|---|---|")
        tool, worst = FindText(tree), 0
        for pattern, flags in SEARCHES.items():
            grep = ["grep", "-rIn", flags, "-e", pattern, tree]
            runs = [
                (seconds(tool.run, pattern), seconds(subprocess.run, grep, capture_output=True))
                for _ in range(9)
            ]
            ours, theirs = map(min, zip(*runs, strict=True))
            worst, shown = max(worst, ours / theirs), pattern.replace("|", r"\|")
            print(
                f"| `{shown}` | {ours:.2f} s | {theirs:.2f} s, `{flags}` | {ours / theirs:.1f}x |"
            )
    return int(worst > TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
