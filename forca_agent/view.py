"""A scene as the model first gets it: the camera's picture with numbered regions, and a list."""

import json

import numpy as np
from PIL import Image, ImageDraw

from forca_agent.jobs import View
from forca_core import vec
from forca_core.goals import Grasp
from forca_core.state import State
from forca_core.vision.observation import Observation
from forca_skills.images import to_jpeg


def describe(seen: Observation, state: State, fingers: Grasp) -> View:
    picture = Image.fromarray(seen.frame.color)
    pen = ImageDraw.Draw(picture)
    x_axis, _, z_axis = state.rotation
    lines = [
        f"The tip is at {vec.show(state.position)}. The tool points along {vec.show(z_axis)}, its "
        f"x axis is {vec.show(x_axis)}, and the fingers are {fingers.width:.3f} m apart.",
        f"The camera is at {vec.show(seen.camera.position)}.",
    ]
    for kind, segments in seen.segments.items():
        lines.append(f"scene.{kind}:")
        for segment in segments:
            u, v = segment["pixel"]
            pen.line([(u, v), (u - 9, v + 13)], fill="yellow")
            pen.text(
                (u - 10, v + 12),
                str(segment["id"]),
                "yellow",
                anchor="ra",
                font_size=15,
                stroke_width=2,
                stroke_fill="black",
            )
            rounded = json.loads(
                json.dumps(segment), parse_float=lambda text: round(float(text), 3)
            )
            lines.append("  " + json.dumps(rounded))
    return View(to_jpeg(np.asarray(picture)), "\n".join(lines))
