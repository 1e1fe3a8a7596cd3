"""The sandboxed process in which the model's own analysis code runs."""

import base64
import io
import sys
import types
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

from forca_agent.sandbox.inside import Printer, describe, serve
from forca_skills.program.channel import Channel
from forca_skills.program.link import FILENAME, Link

MAX_FIGURES = 3
MAX_PIXELS = 1200
PIECE = 200_000


class Rollout(types.SimpleNamespace):
    def image(self, time: float) -> Any:
        index = int(np.abs(self.image_times - time).argmin())
        start, end = self.image_bounds[index : index + 2]
        return np.array(Image.open(io.BytesIO(self.image_bytes[start:end].tobytes())))


def analyse(channel: Channel) -> None:
    job, link = channel.receive(), Link(channel)
    rollouts = {number: Rollout(**channel.receive()) for number in job["numbers"]}
    sys.stdout = sys.stderr = printer = Printer(link)
    failure = {}
    try:
        names = {"np": np, "plt": plt, "rollouts": rollouts, "r": rollouts[job["numbers"][-1]]}
        exec(compile(job["source"], FILENAME, "exec"), names)
        for number in plt.get_fignums()[:MAX_FIGURES]:
            figure = plt.figure(number)
            dpi = min(100, MAX_PIXELS / max(figure.get_size_inches()))
            figure.savefig(file := io.BytesIO(), format="png", dpi=dpi)
            text = base64.b64encode(file.getvalue()).decode()
            for start in range(0, len(text), PIECE):
                link.tell("figure", text=text[start : start + PIECE], values={"first": not start})
    except BaseException as error:
        failure = describe(error)
    printer.flush()
    channel.send({"call": "done", **failure})


if __name__ == "__main__":
    plt.switch_backend("agg")
    Image.preinit()
    serve(analyse, "matplotlib", "mpl_toolkits", "PIL", "contourpy")
