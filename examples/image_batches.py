"""Image batches to a model's layout, in one pass.

A decoder gives images as height, width, channel. A training step picks some, crops each at a random
place, and lays them out as channel, height, width for a convolutional network, or as 16 x 16
patches for a vision transformer. Nothing is built in between.
"""

import functools
import timeit

import numpy as np
import restride
from numpy.typing import NDArray

BATCH, SIZE, CROP, PATCH = 64, 256, 224, 16

# Every crop is a position among the windows, whose axes come last: so this is channels first.
PLANES = f"sliding_window_view(images, ({CROP}, {CROP}), axis=(1, 2))[sample, top, left]"
PATCHES = f"rearrange({PLANES}, 'b c (h p) (w q) -> b (h w) (p q c)', p={PATCH}, q={PATCH})"

Images = NDArray[np.uint8]
Choices = dict[str, NDArray[np.int64]]


def crops(images: Images, choices: Choices) -> list[Images]:
    places = zip(choices["sample"], choices["top"], choices["left"])
    return [images[k, top : top + CROP, left : left + CROP] for k, top, left in places]


def planes_by_numpy(images: Images, choices: Choices, out: Images) -> Images:
    for k, crop in enumerate(crops(images, choices)):
        out[k] = crop.transpose(2, 0, 1)
    return out


def patches_by_numpy(images: Images, choices: Choices, out: Images) -> Images:
    for k, crop in enumerate(crops(images, choices)):
        cut = crop.reshape(CROP // PATCH, PATCH, CROP // PATCH, PATCH, 3).swapaxes(1, 2)
        out[k].reshape(cut.shape)[...] = cut
    return out


def draw(random: np.random.Generator, n_images: int) -> Choices:
    limits = {"sample": n_images, "top": SIZE - CROP + 1, "left": SIZE - CROP + 1}
    return {name: random.integers(limit, size=BATCH) for name, limit in limits.items()}


def main() -> None:
    random = np.random.default_rng(0)
    images = random.integers(256, size=(256, SIZE, SIZE, 3), dtype=np.uint8)

    for name, text, by_numpy in (
        ("planes", PLANES, planes_by_numpy),
        ("patches", PATCHES, patches_by_numpy),
    ):
        plan = restride.Plan(text, images=images, **draw(random, len(images)))
        batch, wanted = np.empty((2, *plan.shape), plan.dtype)

        for _ in range(3):  # the training loop: new choices, the same plan
            choices = draw(random, len(images))
            plan(images, **choices, out=batch)
            np.testing.assert_array_equal(batch, by_numpy(images, choices, wanted))

        ours, theirs = (
            1000 * min(timeit.repeat(work, number=1, repeat=5))
            for work in (
                functools.partial(plan, images, **choices, out=batch),
                functools.partial(by_numpy, images, choices, wanted),
            )
        )
        print(f"{name} {plan.shape}: restride {ours:.1f} ms, NumPy {theirs:.1f} ms")


if __name__ == "__main__":
    main()
