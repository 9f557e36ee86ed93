"""Draws a terminal's screen as a PNG, cell by cell. Needs Pillow and the DejaVu fonts."""

from functools import cache

from PIL import Image, ImageColor, ImageDraw, ImageFont

SIZE, WIDTH, HEIGHT, MARGIN = 15, 9, 18, 10
FALLBACKS = ("DejaVuSans.ttf", "NotoSansCJK-Regular.ttc")


@cache
def _font(name, size):
    try:
        return ImageFont.truetype(name, size)
    except OSError:
        return None


@cache
def _font_for(character, bold, size):
    """The first font whose drawing of `character` is not its box for a missing one."""
    mono = "DejaVuSansMono-Bold.ttf" if bold else "DejaVuSansMono.ttf"
    for font in filter(None, (_font(name, size) for name in (mono, *FALLBACKS))):
        if bytes(font.getmask(character)) != bytes(font.getmask("\U000f0000")):
            return font
    return _font(mono, size)


def _colour(name, default):
    name = name.removeprefix("bright")
    return default if name == "default" else name if name in ImageColor.colormap else f"#{name}"


def _colours(cell):
    ink, ground = _colour(cell.fg, "#d0d0d0"), _colour(cell.bg, "#101010")
    return (ground, ink) if cell.reverse else (ink, ground)


def save_picture(screen, path, scale=1):
    """`screen` is a `pyte.Screen`. A `scale` of 2 stays sharp on a dense display."""
    size, width, height, margin = (scale * n for n in (SIZE, WIDTH, HEIGHT, MARGIN))
    whole = (screen.columns * width + 2 * margin, screen.lines * height + 2 * margin)
    image = Image.new("RGB", whole, _colours(screen.buffer[0][screen.columns - 1])[1])
    draw = ImageDraw.Draw(image)
    cells = [
        (margin + x * width, margin + y * height, screen.buffer[y][x])
        for y in range(screen.lines)
        for x in range(screen.columns)
    ]
    for x, y, cell in cells:
        draw.rectangle((x, y, x + width - 1, y + height - 1), _colours(cell)[1])
    for x, y, cell in cells:
        ink, baseline = _colours(cell)[0], y + 14 * scale
        if cell.data.strip():
            font = _font_for(cell.data, cell.bold, size)
            draw.text((x, baseline), cell.data, ink, font, anchor="ls")
        if cell.underscore:
            draw.line((x, baseline + 2 * scale, x + width - 1, baseline + 2 * scale), ink, scale)
    image.quantize(256, dither=Image.Dither.NONE).save(path, optimize=True)
