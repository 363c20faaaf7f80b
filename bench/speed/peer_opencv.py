"""OpenCV, for the jobs on images that it has a call for."""

from collections.abc import Iterator
from functools import partial

import cv2

from .cases import Array, Arrays, Case
from .spelling import Run, in_text

CALLS = {
    "planes_to_rgba": "cv2.merge([r, g, b, a], out)",
    "rotate_photo": "cv2.rotate(x, cv2.ROTATE_90_CLOCKWISE, out)",
    "upsample_rgb": "cv2.resize(x, out.shape[1::-1], out, interpolation=cv2.INTER_NEAREST_EXACT)",
    "channel_lut": "cv2.LUT(x, t[c].T[None].copy(), out)",
    "blob": "cv2.dnn.blobFromImages(list(x), float(s), mean=m.tolist(), swapRB=True)",
    "normalise": "scaled_blob(x, (255 * m).tolist(), (1 / (255 * s)).tolist())",
}


def _scaled_blob(x: Array, mean: list[float], scale: list[float]) -> object:
    settings = cv2.dnn.Image2BlobParams()
    settings.mean, settings.scalefactor = mean, scale
    return cv2.dnn.blobFromImagesWithParams(list(x), settings)


def spellings(case: Case, inputs: Arrays, out: Array) -> Iterator[tuple[str, Run]]:
    if text := CALLS.get(case.name):
        names = {"cv2": cv2, "out": out, "scaled_blob": _scaled_blob}
        yield text, partial(in_text(case, text, names), **inputs)


def start(threads: int) -> str:
    cv2.setNumThreads(threads)
    return str(cv2.__version__)
