"""SAM, through `transformers`. It has a process of its own, since loading it would stall this one."""

import importlib.util
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from forca_agent.worker import Worker
from forca_core.errors import Halt, Rejected
from forca_core.pose import Array

MISSING = (
    "The cell's `segmenter` is {}, which needs the `sam` extra. "
    "Run: ./forca --dev pip install -r requirements/sam.txt"
)
PATIENCE = 1800.0
"""Seconds. The first call may have to download the model."""

_worker = Worker()


def sam_mask(
    model: str, color: Array, prompt: Mapping[str, Any], meanwhile: Callable[[], None]
) -> Array:
    """`prompt` has a point, a box or words. `meanwhile` may raise to end the wait."""
    if not all(map(importlib.util.find_spec, ("torch", "transformers"))):
        raise Halt("fault", MISSING.format(model))
    work = partial(_segment, model, color, **prompt)
    return _worker.call(f"The segmenter {model}", work, PATIENCE, meanwhile)


@cache
def _load(name: str, for_words: bool) -> tuple[Any, Any]:
    import transformers  # noqa: PLC0415

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    third = transformers.AutoConfig.from_pretrained(name).model_type.startswith("sam3")
    if for_words and not third:
        raise Rejected(
            f"Words need SAM 3, and the cell's `segmenter` is {name}. Give a point or a box."
        )
    kind = "Sam3" if for_words else "Sam3Tracker" if third else "Sam2"
    processor, model = (
        getattr(transformers, kind + part).from_pretrained(name) for part in ("Processor", "Model")
    )
    return processor, model.eval()


def _segment(name: str, color: Array, point: Any, box: Any, words: str | None) -> Array:
    import torch  # noqa: PLC0415

    processor, model = _load(name, bool(words))
    with torch.inference_mode():
        if words:
            outputs = model(**processor(images=color, text=words, return_tensors="pt"))
            (found,) = processor.post_process_instance_segmentation(
                outputs, target_sizes=[color.shape[:2]]
            )
            masks, scores = found["masks"], found["scores"]
        else:
            prompts: dict[str, Any] = {"input_boxes": [[list(box)]]} if box else {}
            if point:
                prompts |= {"input_points": [[[list(point)]]], "input_labels": [[[1]]]}
            inputs = processor(images=color, return_tensors="pt", **prompts)
            outputs = model(**inputs)
            masks = processor.post_process_masks(outputs.pred_masks, inputs["original_sizes"])[0][0]
            scores = outputs.iou_scores[0, 0]
    if not len(masks):
        raise Rejected(f"The picture shows no {words!r}.")
    return np.asarray(masks[scores.argmax()], bool)
