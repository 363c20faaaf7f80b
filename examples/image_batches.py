"""From decoded images to a model's input, in one pass, in a DataLoader.

A decoder gives images of different sizes, as bytes by height, width and channel. Each is cropped at
a random place and perhaps flipped. The batch is normalised, and laid out as channel, height, width
in bfloat16 or float32. Nothing is built in between.
"""

import functools
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import restride
import torch
from numpy.typing import NDArray

BATCH, CROP = 32, 224
MEAN = 255 * torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
SCALE = 1 / (255 * torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1))

Image = NDArray[np.uint8]
Sample = tuple[Image, int, int, bool]  # the image, its crop's top and left, and whether to flip


class Images(torch.utils.data.Dataset[Sample]):
    """Stands in for a decoder. Sample k is always the same, so that two loaders can be compared."""

    def __init__(self, count: int) -> None:
        random = np.random.default_rng(0)
        sizes = random.integers(CROP, 2 * CROP, size=(count, 2))
        self.images = [random.integers(256, size=(*size, 3), dtype=np.uint8) for size in sizes]
        self.corners = random.integers(sizes - CROP + 1).tolist()
        self.flips = (random.random(count) < 0.5).tolist()

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, k: int) -> Sample:
        return self.images[k], *self.corners[k], self.flips[k]


def by_restride(samples: list[Sample], dtype: str) -> torch.Tensor:
    # Crops and flips are NumPy's views, which cost nothing. MEAN makes the result a tensor.
    crops = [
        image[top : top + CROP, left : left + CROP][:, :: -1 if flip else 1]
        for image, top, left, flip in samples
    ]
    text = f"((stack(crops).transpose(0, 3, 1, 2) - mean) * scale).astype({dtype})"
    return restride.evaluate(text, crops=crops, mean=MEAN, scale=SCALE)


def by_torch(samples: list[Sample], dtype: str) -> torch.Tensor:
    crops = []
    for image, top, left, flip in samples:
        crop = torch.from_numpy(image)[top : top + CROP, left : left + CROP].permute(2, 0, 1)
        crops.append(crop.flip(2) if flip else crop)
    batch = torch.stack(crops).contiguous().float()
    return batch.sub_(MEAN).mul_(SCALE).to(getattr(torch, dtype))


def loader(images: Images, collate: Callable[..., torch.Tensor], dtype: str, **options: Any) -> Any:
    collate_fn = functools.partial(collate, dtype=dtype)
    return torch.utils.data.DataLoader(images, BATCH, collate_fn=collate_fn, **options)


def milliseconds(batches: Any) -> float:
    """For one batch, in the quickest of a few epochs."""
    time.sleep(0.3)  # until PyTorch's idle threads stop spinning
    epochs = []
    for _ in range(3):
        start = time.perf_counter()
        for _ in batches:
            pass
        epochs.append(time.perf_counter() - start)
    return 1000 * min(epochs) / len(batches)


def main() -> None:
    images = Images(8 * BATCH)
    for dtype in "bfloat16", "float32":
        ours = loader(images, by_restride, dtype, num_workers=1)
        for got, wanted in zip(ours, loader(images, by_torch, dtype), strict=True):
            assert got.is_contiguous() and torch.equal(got, wanted)

        # Without workers, whose start and whose copies through shared memory would hide the work.
        ways = by_restride, by_torch
        times = [milliseconds(loader(images, way, dtype, shuffle=True)) for way in ways]
        print(f"{dtype} {tuple(got.shape)}: restride {times[0]:.1f} ms, PyTorch {times[1]:.1f} ms")


if __name__ == "__main__":
    main()
