"""Answers a program's looks, and its questions about what they show."""

from collections import OrderedDict
from typing import Any

import numpy as np
from pydantic import Field, model_validator

from forca_agent.segmenter import sam_mask
from forca_core.cell import Body
from forca_core.config import CameraName, CellConfig, Strict
from forca_core.errors import Rejected
from forca_core.pose import Array
from forca_core.vision.fits import Box
from forca_core.vision.observation import Observation
from forca_core.vision.perceiver import as_plain
from forca_core.vision.surroundings import Surroundings
from forca_core.vision.things import Things

KEPT_LOOKS = 16
KEPT_THINGS = 400

Answer = tuple[dict[str, Any], dict[str, Array]]
"""A reply, and the arrays that go with it."""


class Look(Strict):
    camera: CameraName | None = None
    question: str = Field(default="", max_length=500)


class Pointer(Strict):
    """Names one thing in a look, or with no point, box or words, all of them."""

    look: int
    point: tuple[float, float] | None = None
    box: tuple[float, float, float, float] | None = None
    words: str | None = Field(default=None, min_length=1, max_length=200)

    @model_validator(mode="after")
    def _ordered(self) -> "Pointer":
        if self.box and not (self.box[0] < self.box[2] and self.box[1] < self.box[3]):
            raise ValueError("box must be (left, top, right, bottom)")
        return self


class Senses:
    def __init__(self, config: CellConfig, body: Body, surroundings: Surroundings) -> None:
        self._config, self._body, self._surroundings = config, body, surroundings
        self._looks: OrderedDict[int, Observation | Things] = OrderedDict()
        self._things: OrderedDict[int, tuple[int, Array, Box]] = OrderedDict()
        self._count = 0

    def look(self, camera: CameraName) -> Observation:
        seen = self._body.observe(camera)
        self._surroundings.add(seen)
        self.tell_guard()
        return seen

    def tell_guard(self) -> None:
        known = self._surroundings
        self._body.heed(known.obstacles, known.load, known.unseen)

    def show(self, seen: Observation) -> Answer:
        number = self._keep(self._looks, seen, KEPT_LOOKS)
        frame, camera = seen.frame, [seen.camera.position.tolist(), seen.camera.quaternion.tolist()]
        reply = {"look": number, "camera": camera, "intrinsics": frame.intrinsics, **seen.segments}
        return reply, {"color": frame.color, "depth": frame.depth_mm, "labels": seen.labels}

    def segment(self, pointer: Pointer) -> Answer:
        things = self._things_in(pointer.look)
        whole = not (pointer.point or pointer.box or pointer.words)
        labels = things.labels if whole else self._mask(things, pointer).view(np.uint8)
        found = []
        for fields, points in things.describe(labels) if labels.any() or not whole else ():
            box = Box(fields["position"], fields["axes"], fields["size"])
            found.append(
                as_plain(
                    fields
                    | {"_key": self._keep(self._things, (pointer.look, points, box), KEPT_THINGS)}
                )
            )
        return {"things": found}, {"labels": labels}

    def thing(self, key: int) -> tuple[Array, Box, Array]:
        """Its points, its box, and the finer points of the look that showed it, if that is kept."""
        if key not in self._things:
            raise Rejected("That thing is from too long ago. Look again.")
        look, points, box = self._things[key]
        around = (
            self._things_in(look).points[::2, ::2].reshape(-1, 3) if look in self._looks else points
        )
        return points, box, around[np.isfinite(around[:, 0])]

    def _mask(self, things: Things, pointer: Pointer) -> Array:
        height, width = things.labels.shape
        corners = np.reshape([*(pointer.point or ()), *(pointer.box or ())], (-1, 2))
        if ((corners < 0) | (corners > (width, height))).any() or (
            pointer.point and (corners[0] > (width - 1, height - 1)).any()
        ):
            raise Rejected(f"Pixels are (column, row), inside the {width}x{height} image.")
        if (model := self._config.segmenter) != "geometry":
            prompt = pointer.model_dump(exclude={"look"})
            return things.cleaned(sam_mask(model, things.color, prompt, self._body.raise_if_halted))
        if pointer.words:
            raise Rejected("Words need SAM 3 as the cell's `segmenter`. Give a point or a box.")
        return things.within(*pointer.box) if pointer.box else things.at(*pointer.point or ())

    def _things_in(self, look: int) -> Things:
        if (kept := self._looks.get(look)) is None:
            raise Rejected(f"Only the last {KEPT_LOOKS} looks can be segmented. Look again.")
        if isinstance(kept, Observation):
            # A rehearsal answers every look with the same picture.
            things = Things(kept, self._config.workspace)
            self._looks.update({key: things for key, seen in self._looks.items() if seen is kept})
            return things
        return kept

    def _keep(self, store: OrderedDict[int, Any], value: object, most: int) -> int:
        self._count += 1
        store[self._count] = value
        if len(store) > most:
            store.popitem(last=False)
        return self._count
