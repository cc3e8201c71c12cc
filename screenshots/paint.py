"""Paint an emulated terminal screen as a picture. It needs Pillow and the DejaVu fonts."""

import functools

from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT, SIZE, PAD = 12, 25, 20, 14  # of a cell, the font and the margin, in pixels
NAMED = {"brown": "#cdcd00", "brightbrown": "#ffff55", "brightblack": "#808080", "white": "#d0d0d0"}
BLOCKS = {"▌": (0, 0.5), "▐": (0.5, 1), "█": (0, 1), "▏": (0, 0.15)}


@functools.cache
def _font(bold):
    return ImageFont.truetype(f"DejaVuSansMono{'-Bold' * bold}.ttf", SIZE)


def _colour(name, default):
    if name == "default":
        return default
    is_hex = len(name) == 6 and all(c in "0123456789abcdef" for c in name)
    return f"#{name}" if is_hex else NAMED.get(name, name.removeprefix("bright"))


def paint(screen):
    """`screen` is a pyte.Screen."""
    size = screen.columns * WIDTH + 2 * PAD, screen.lines * HEIGHT + 2 * PAD
    image = Image.new("RGB", size, _colour(screen.buffer[screen.lines - 1][0].bg, "#000000"))
    pen = ImageDraw.Draw(image)
    cells = [(x, y) for y in range(screen.lines) for x in range(screen.columns)]
    for layer in ("background", "text"):
        for x, y in cells:
            cell, left, top = screen.buffer[y][x], PAD + x * WIDTH, PAD + y * HEIGHT
            ink, paper = _colour(cell.fg, "#d0d0d0"), _colour(cell.bg, "#000000")
            ink, paper = (paper, ink) if cell.reverse else (ink, paper)
            if layer == "background":
                pen.rectangle((left, top, left + WIDTH - 1, top + HEIGHT - 1), paper)
            elif cell.data in BLOCKS:
                start, end = (left + share * WIDTH for share in BLOCKS[cell.data])
                pen.rectangle((start, top, end - 0.5, top + HEIGHT - 1), ink)
            else:
                pen.text((left, top), cell.data, ink, _font(cell.bold))
                if cell.underscore:
                    pen.line((left, top + HEIGHT - 3, left + WIDTH, top + HEIGHT - 3), ink)
    return image
