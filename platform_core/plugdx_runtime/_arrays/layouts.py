"""Brings an answer to the fixed shape that its question's extractor takes.

A cell holds the data itself. Nothing here opens a path, so a served request cannot name one.
"""

import base64
import io
import json
import math
import random
import re
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _cells
from .._entries import CodingEntry
from .._errors import UserError

Tensors = dict[str, NDArray[Any]]
LaidOut = tuple[Tensors, tuple[str, ...]]
"""An answer's tensors and its flags."""
Beside = Callable[[str], object]
"""Gives the record's cell in another column."""

MOST_PIXELS = 50_000_000
MOST_SAMPLES = 20_000_000
_NO_PATH = "A record holds the data itself, and never the name of a file"


class Exact:
    """Numbers that have the coding's shape already."""

    def __init__(self, coding: CodingEntry) -> None:
        self.coding, self.shape = coding, tuple(coding["shape"])

    def tensors(self, cell: object, beside: Beside) -> LaidOut:
        values = numbers(cell)
        if values.shape not in (self.shape, (math.prod(self.shape),)):
            found, wanted = (" x ".join(map(str, shape)) for shape in (values.shape, self.shape))
            raise ValueError(f"has {found} numbers, and the model takes {wanted}")
        return {"values": values.reshape(self.shape)}, ("empty",) * bool(np.isnan(values).all())

    def synthetic(self, chance: random.Random) -> object:
        return _noise(chance, self.shape).tolist()


class Trace(Exact):
    """Channels of samples. They are resampled to the coding's rate, and cut or padded with NaN."""

    def tensors(self, cell: object, beside: Beside) -> LaidOut:
        given = parsed(cell)
        details = given if isinstance(given, Mapping) else {"values": given}
        if unknown := details.keys() - {"values", "rate", "channels"}:
            raise ValueError(f"has the key {min(unknown)!r}. Known: values, rate, channels")
        samples, flags = self._channels(np.atleast_2d(numbers(details.get("values"))), details)
        rate, own = _cells.number(details.get("rate")), self.coding["rate"]
        if rate <= 0:
            raise ValueError("has a sampling rate that is not above zero")
        values = np.full(self.shape, np.nan, np.float32)
        if own and not math.isnan(rate) and rate != own:
            needed = math.ceil((self.shape[1] + 1) * rate / own) + 1
            samples = _resampled(samples[:, :needed], rate / own, self.shape[1] + 1)
        values[:, : samples.shape[1]] = samples[:, : self.shape[1]]
        return {"values": values}, flags + ("cut",) * (samples.shape[1] > self.shape[1])

    def _channels(
        self, samples: NDArray[np.float32], details: Mapping[str, Any]
    ) -> tuple[NDArray[np.float32], tuple[str, ...]]:
        """Put the channels in the model's order, by name if both sides name them."""
        count, wanted = self.shape[0], list(map(_cells.fold, self.coding["channels"]))
        names = [_cells.fold(str(name)) for name in details.get("channels") or ()]
        if samples.ndim != 2 or (names and len(names) != len(samples)):
            raise ValueError("is not a list of samples for each channel")
        if names and wanted:
            if set(names).isdisjoint(wanted):
                raise ValueError(f"has none of the channels {', '.join(self.coding['channels'])}")
            padded = np.vstack([samples, np.full_like(samples[:1], np.nan)])
            places = [names.index(name) if name in names else -1 for name in wanted]
            return padded[places], ("missing_channel",) * (-1 in places)
        if count not in samples.shape:
            raise ValueError(f"has {min(samples.shape)} channels, and the model takes {count}")
        return samples if len(samples) == count else samples.T, ()

    def synthetic(self, chance: random.Random) -> object:
        return _noise(chance, (self.shape[0], min(self.shape[1], chance.randint(64, 256)))).tolist()


class Picture(Exact):
    """A PNG or JPEG, or rows of pixels. It is turned upright and stretched to the set size."""

    def tensors(self, cell: object, beside: Beside) -> LaidOut:
        try:
            from PIL import Image
        except ImportError:
            raise UserError("this model reads pictures: pip install pillow") from None
        if isinstance(cell, bytes) or (isinstance(cell, str) and not cell.lstrip().startswith("[")):
            picture = _opened(cell)
        else:
            pixels = numbers(cell)
            if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
                raise ValueError("is not rows of pixels, each a grey level or red, green and blue")
            if not ((pixels >= 0) & (pixels <= 255) & (pixels % 1 == 0)).all():
                raise ValueError("has pixels that are not whole numbers from 0 to 255")
            picture = Image.fromarray(pixels.astype(np.uint8))
        height, width, _ = self.shape
        small = np.atleast_3d(
            np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))
        )
        return {"values": np.broadcast_to(small, self.shape).astype(np.float32)}, ()

    def synthetic(self, chance: random.Random) -> object:
        return np.random.default_rng(chance.getrandbits(32)).integers(256, size=(6, 8, 3)).tolist()


def parsed(cell: object) -> Any:
    """The cell, or what it holds if it is text in JSON."""
    if not (isinstance(cell, str) and cell.lstrip().startswith(("[", "{"))):
        return cell
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        raise ValueError("is not valid JSON") from None


def numbers(cell: object) -> NDArray[np.float32]:
    """Parse nested lists, JSON, or text in which ``|``, ``;`` or spaces join the numbers."""
    given = parsed(cell)
    try:
        if isinstance(given, str):
            given = list(map(_cells.number, re.split(r"\s*[|;]\s*|\s+", given.strip())))
        with np.errstate(over="ignore"):
            values = np.atleast_1d(np.asarray(given, np.float32))
    except (ValueError, TypeError, OverflowError):
        raise ValueError(
            f"is not a list of numbers, or of equally long lists. {_NO_PATH}"
        ) from None
    if values.size > MOST_SAMPLES:
        raise ValueError(f"has {values.size:,} numbers, and the limit is {MOST_SAMPLES:,}")
    if np.isinf(values).any():
        raise ValueError("has a number that is infinite or too large")
    return values


def _noise(chance: random.Random, shape: tuple[int, ...]) -> NDArray[np.float64]:
    return np.random.default_rng(chance.getrandbits(32)).normal(size=shape).round(3)


def _resampled(samples: NDArray[np.float32], step: float, most: int) -> NDArray[Any]:
    """A new sample is the mean of the old ones around it, over one period of the slower rate.

    That is linear interpolation when the rate rises, and a filter against aliasing when it falls.
    """
    length, width = samples.shape[1], max(step, 1)
    centres = np.arange(min(max(round(length / step), 1), most)) * step + 0.5
    starts, ends = centres - width / 2, centres + width / 2

    def total(values: NDArray[Any]) -> NDArray[np.float64]:
        places, sums = np.arange(length + 1), np.append(0, np.cumsum(values, dtype=float))
        return np.interp(ends, places, sums) - np.interp(starts, places, sums)

    with np.errstate(invalid="ignore"):
        return np.array([total(np.nan_to_num(x)) / total(~np.isnan(x)) for x in samples])


def _opened(cell: bytes | str) -> Any:
    """Upright, and in RGB on black. A picture with 16 bits stays grey, in floats up to 255."""
    from PIL import Image, ImageOps

    too_large = ValueError(f"has more than the limit of {MOST_PIXELS:,} pixels")
    try:
        content = cell if isinstance(cell, bytes) else base64.b64decode(cell.rpartition(",")[2])
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            picture: Any = Image.open(io.BytesIO(content), formats=["PNG", "JPEG"])
        if picture.width * picture.height <= MOST_PIXELS:
            picture.load()
            picture = ImageOps.exif_transpose(picture)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError):
        hint = "" if isinstance(cell, bytes) else f" in base 64. {_NO_PATH}"
        raise ValueError(f"is not a whole PNG or JPEG{hint}") from None
    if picture.width * picture.height > MOST_PIXELS:
        raise too_large
    if picture.mode.startswith("I"):
        return Image.fromarray(np.asarray(picture, np.float32) / 257)
    if picture.has_transparency_data:
        black = Image.new("RGBA", picture.size, "black")
        picture = Image.alpha_composite(black, picture.convert("RGBA"))
    return picture.convert("RGB")
