"""Draws a terminal's screen as a PNG, cell by cell. Needs Pillow and the DejaVu fonts."""

from functools import cache

from PIL import Image, ImageColor, ImageDraw, ImageFont

SIZE, WIDTH, HEIGHT, MARGIN = 15, 9, 18, 10
FALLBACKS = ("DejaVuSans.ttf", "NotoSansCJK-Regular.ttc")


@cache
def _font(name):
    try:
        return ImageFont.truetype(name, SIZE)
    except OSError:
        return None


@cache
def _font_for(character, bold):
    """The first font whose drawing of `character` is not its box for a missing one."""
    mono = "DejaVuSansMono-Bold.ttf" if bold else "DejaVuSansMono.ttf"
    for font in filter(None, map(_font, (mono, *FALLBACKS))):
        if bytes(font.getmask(character)) != bytes(font.getmask("\U000f0000")):
            return font
    return _font(mono)


def _colour(name, default):
    name = name.removeprefix("bright")
    return default if name == "default" else name if name in ImageColor.colormap else f"#{name}"


def _colours(cell):
    ink, ground = _colour(cell.fg, "#d0d0d0"), _colour(cell.bg, "#101010")
    return (ground, ink) if cell.reverse else (ink, ground)


def save_picture(screen, path):
    """`screen` is a `pyte.Screen`."""
    size = (screen.columns * WIDTH + 2 * MARGIN, screen.lines * HEIGHT + 2 * MARGIN)
    image = Image.new("RGB", size, _colours(screen.buffer[0][screen.columns - 1])[1])
    draw = ImageDraw.Draw(image)
    cells = [
        (MARGIN + x * WIDTH, MARGIN + y * HEIGHT, screen.buffer[y][x])
        for y in range(screen.lines)
        for x in range(screen.columns)
    ]
    for x, y, cell in cells:
        draw.rectangle((x, y, x + WIDTH - 1, y + HEIGHT - 1), _colours(cell)[1])
    for x, y, cell in cells:
        ink = _colours(cell)[0]
        if cell.data.strip():
            draw.text((x, y + 14), cell.data, ink, _font_for(cell.data, cell.bold), anchor="ls")
        if cell.underscore:
            draw.line((x, y + 16, x + WIDTH - 1, y + 16), ink)
    image.quantize(256, dither=Image.Dither.NONE).save(path, optimize=True)
