"""What a server sends, as text and images."""

import base64
import contextlib
import hashlib
import mimetypes
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from agent.backends.base import IMAGES, LARGEST_IMAGE, MOST_IMAGES
from agent.calling.results import binary
from agent.support.files import write_bytes


class Content(NamedTuple):
    texts: list[str]
    images: list[str]  # as data: URLs


def content_of(parts: Iterable[Any], folder: Path) -> Content:
    """An image is also saved in `folder`, and its text says where."""
    content = Content([], [])
    for part in (getattr(part, "resource", part) for part in parts):
        if hasattr(part, "text"):
            content.texts.append(str(part.text))
        elif getattr(part, "type", "") == "resource_link":
            content.texts.append(f"[Link to {part.name}: {part.uri}]")
        else:
            content.texts.append(_encoded(part, folder, content.images))
    return content


def _encoded(part: Any, folder: Path, images: list[str]) -> str:
    """The text for a part in base64. `images` gains one that a model can take."""
    kind = getattr(part, "mime_type", None) or "binary"
    encoded = getattr(part, "data", None) or getattr(part, "blob", "")
    size = len(encoded.rstrip("=")) * 3 // 4
    with contextlib.suppress(OSError, ValueError):
        data = base64.b64decode(encoded)
        if data and kind.startswith("text/"):
            return data.decode()
        if kind.startswith("image/"):
            name = hashlib.sha256(data).hexdigest()[:12] + (mimetypes.guess_extension(kind) or "")
            folder.mkdir(parents=True, exist_ok=True, mode=0o700)
            write_bytes(folder / name, data, 0o600)
            if kind in IMAGES and size <= LARGEST_IMAGE and len(images) < MOST_IMAGES:
                images.append(f"data:{kind};base64,{encoded}")
            return f"[{kind} data of {size} bytes, saved as {folder / name}]"
    return binary(kind, size)
