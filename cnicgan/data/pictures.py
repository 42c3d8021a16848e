"""Finds image files as people keep them, and turns each into a square of RGB bytes."""

import io
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageFile, ImageOps

from ..errors import InputError
from .scale import SIXTEEN_BITS, Scale, as_bytes, extremes_of, kind_of, scale_for

MAX_PIXELS = 80_000_000
# Pillow knows more, but hands some of them, such as EPS, to other programs.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF", "JPEG2000", "HEIF")
SYSTEM_NAMES = {
    *("__macosx", "icon\r", "thumbs.db", "ehthumbs.db", "desktop.ini"),
    *("$recycle.bin", "system volume information", "@eadir"),
}
# A large JPEG is decoded at a fraction of its size, but at no less than this.
DRAFT_SIDE = 512
# By EXIF orientation.
TURNS: dict[Any, Image.Transpose] = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIXTEEN_BIT_COLOUR = re.compile(r"RGBA?;16[BLN]")
BLANK = "all of one colour once read, as a white drawing on transparency is."
FIRST_PAGE = "only the first page or frame is read."


class UnreadableImageError(InputError):
    pass


class TooLargeError(InputError):
    pass


def visible(folder: Path) -> list[Path]:
    """What is in a folder, without the files that operating systems leave there."""
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208 (strings sort far faster than paths)
    except OSError as error:
        raise InputError(f"cannot read the folder {folder}: {error.strerror}.") from None
    return [folder / n for n in names if not n.startswith(".") and n.casefold() not in SYSTEM_NAMES]


def walk(place: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files at any depth. Links are followed, but not up to a folder that holds them.

    `above` has real paths of folders that `place` lies in, even if only through a link.
    """
    if not place.is_dir():
        yield place
        return
    above = (*above, place.resolve())
    for entry in visible(place):
        leads_up = entry.is_symlink() and any(
            a.is_relative_to(os.path.realpath(entry)) for a in above
        )
        if not (leads_up or (entry.is_dir() and entry.resolve() in above)):
            yield from walk(entry, above)


class Embedded(NamedTuple):
    """An image file inside another file."""

    place: str
    content: bytes

    def __str__(self) -> str:
        return self.place


ImageSource = Path | Embedded


class Header(NamedTuple):
    shorter_side: int
    is_square: bool
    has_pages: bool
    is_deep: bool
    """It has more than eight bits in a channel."""


class NoScaleError(Exception):
    """An image is deep, and the scale has nothing for its kind."""


def read_header(file: ImageSource) -> Header:
    with _opened(file) as image:
        # The second picture in a camera's JPEG is a preview or a depth map.
        has_pages = getattr(image, "is_animated", False) and image.format != "MPO"
        return Header(min(image.size), image.width == image.height, has_pages, _is_deep(image))


def measure_scale(images: Iterable[ImageSource | Image.Image]) -> Scale:
    """Of those that are deep and readable."""
    measured = []
    for source in images:
        with (
            suppress(UnreadableImageError, TooLargeError),
            nullcontext(source) if isinstance(source, Image.Image) else _opened(source) as image,
        ):
            if _is_deep(image):
                values = _deep_values(image)
                measured.append((kind_of(values), extremes_of(values)))
    return scale_for(measured)


def is_blank(square: np.ndarray) -> bool:
    return bool((square == square[0, 0]).all())


def about(files: Sequence[ImageSource], what: str) -> list[str]:
    """One warning for all files that have something in common."""
    more = f" and {len(files) - 1:,} more" * (len(files) > 1)
    return [f"{min(map(str, files))}{more}: {what}"] if files else []


def read_square(file: ImageSource, side: int, scale: Scale = (), fit: str = "squash") -> np.ndarray:
    with _opened(file) as image:
        image.draft(None, (DRAFT_SIDE, DRAFT_SIDE))
        return as_square(image, side, scale, fit)


def as_square(image: Image.Image, side: int, scale: Scale = (), fit: str = "squash") -> np.ndarray:
    """Upright, on white where it is transparent, and squashed, padded or cropped to a square."""
    original = image
    if _is_deep(image) and not (scale == SIXTEEN_BITS and image.mode.startswith("RGB")):
        values = _deep_values(image)
        if kind_of(values) not in [kind for kind, *_ in scale]:
            raise NoScaleError
        image = Image.fromarray(as_bytes(values, scale))
        if original.mode == "RGBA":
            image.putalpha(original.getchannel("A"))
    original.load()  # A TIFF turns itself as it loads.
    # `exif_transpose` would write the other tags anew, and fail on those that a camera got wrong.
    if (turn := TURNS.get(original.getexif().get(ExifTags.Base.Orientation))) is not None:
        image = image.transpose(turn)
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    image, size = image.convert("RGB"), (side, side)
    if fit == "crop":
        return np.asarray(ImageOps.fit(image, size))
    if fit == "pad":
        reach = max(image.size)
        inner = image.resize([max(1, round(side * length / reach)) for length in image.size])
        corner: Any = image.getpixel((0, 0))  # Most often the background.
        return np.asarray(ImageOps.pad(inner, size, color=corner))
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC))


def squares_of(images: np.ndarray, side: int, scale: Scale = (), fit: str = "squash") -> np.ndarray:
    """From (count, height, width, channels) of any type, to bytes."""
    if images.dtype != np.uint8 and len(images):
        images = np.stack([as_bytes(image, scale) for image in images])
    if images.shape[1:3] == (side, side) or not len(images):
        return np.ascontiguousarray(images, np.uint8).reshape(-1, side, side, images.shape[3])
    pictures = (
        Image.fromarray(image if image.shape[2] == 3 else image[..., 0]) for image in images
    )
    return with_channels(
        np.stack([as_square(one, side, fit=fit) for one in pictures]), images.shape[3]
    )


def with_channels(images: np.ndarray, channels: int) -> np.ndarray:
    """RGB squares as they are, or as their brightness."""
    if channels == 3:
        return images
    grey = Image.fromarray(images.reshape(-1, *images.shape[2:])).convert("L")
    return np.asarray(grey).reshape(*images.shape[:3], 1)


def _is_deep(image: Image.Image) -> bool:
    tiles = getattr(image, "tile", ())
    return image.mode[0] in "IF" or any(SIXTEEN_BIT_COLOUR.search(str(t.args)) for t in tiles)


def _deep_values(image: Image.Image) -> np.ndarray:
    if image.mode[0] in "IF":
        return np.asarray(image)
    # Of 16-bit colour Pillow keeps the high bytes. Told the other byte order, it keeps the low.
    assert isinstance(image, ImageFile.ImageFile) and image.fp is not None
    image.fp.seek(0)
    with Image.open(io.BytesIO(image.fp.read()), formats=FORMATS) as low:
        low.tile = [tile._replace(args=_other_byte_order(tile.args)) for tile in low.tile]
        return (np.asarray(image).astype(np.uint16) << 8 | np.asarray(low))[..., :3]


def _other_byte_order(arguments: Any) -> Any:
    if not isinstance(arguments, str):
        return (_other_byte_order(arguments[0]), *arguments[1:])
    order = arguments[-1].replace("N", sys.byteorder[0].upper())
    return arguments[:-1] + {"B": "L", "L": "B"}[order]


@contextmanager
def _opened(file: ImageSource) -> Iterator[Image.Image]:
    if isinstance(file, Path) and not file.is_file():
        raise UnreadableImageError(f"{file}: it is no regular file")
    try:
        with Image.open(
            file if isinstance(file, Path) else io.BytesIO(file.content), formats=FORMATS
        ) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise TooLargeError(f"{file} is over the limit of {MAX_PIXELS:,} pixels.") from None
    except Image.UnidentifiedImageError:
        raise UnreadableImageError(f"{file}: it is no image in a known format") from None
    except NoScaleError:
        raise
    except Exception as error:  # Decoders raise many kinds on a damaged file.
        raise UnreadableImageError(f"{file}: {error}") from None


pillow_heif.register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning, module="PIL")
