"""Images as JPEG and PNG."""

import io

import numpy as np
from PIL import Image

from forca_core.pose import Array

JPEG = "jpeg"
DEPTH_PNG = "16UC1; png"


def to_jpeg(color: Array) -> bytes:
    Image.fromarray(color).save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()


def to_png(pixels: Array) -> bytes:
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()


def to_array(data: bytes) -> Array:
    return np.array(Image.open(io.BytesIO(data)))
