"""The runner's side of an agent on another host: it watches the link, and hands over the files."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from forca_agent.nodes import link
from forca_core.errors import Halt, Rejected
from forca_skills import wire
from forca_skills.ros.messages import Fields
from forca_skills.ros.node import Goal, GraphNode, Reply

PIECE_BYTES = 128 * 1024
IDLE_SECONDS = 10.0


class Outpost:
    def __init__(
        self,
        node: GraphNode,
        greeting: link.Greeting,
        patience: float,
        interrupt: Callable[[Halt], None],
    ) -> None:
        self._node, self._patience, self._interrupt = node, patience, interrupt
        self.greeting = greeting
        self.lost = f"The agent's host was silent for {patience:g} s, so the cell stopped."
        self._beats, self._beat = node.inbox(link.AGENT_BEAT), node.publisher(link.CELL_BEAT)
        self._heard = -patience
        self._changed = threading.Condition()
        self._goals: dict[Goal, bool] = {}
        """Those under way, and whether the link was lost meanwhile."""
        node.serve(link.FETCH, self._fetch)
        node.serve(link.GREET, lambda _: {"reason": greeting.model_dump_json()})
        threading.Thread(target=self._watch, daemon=True).start()

    def attended(self, work: Callable[[Goal], Reply]) -> Callable[[Goal], Reply]:
        """`work`, for only as long as its agent is heard: nobody else could cancel it."""

        def attend(goal: Goal) -> Reply:
            with self._changed:
                # A network that heals also delivers goals that their agent has given up.
                if not self._changed.wait_for(lambda: not self._silent, self._patience):
                    raise Halt("fault", self.lost)
                self._goals[goal] = False
            try:
                return work(goal)
            except Halt as halt:
                raise (Halt("fault", self.lost) if self.cut_off(goal) else halt) from None
            finally:
                with self._changed:
                    del self._goals[goal]
                    self._changed.notify_all()

        return attend

    def cut_off(self, goal: Goal) -> bool:
        return self._goals[goal]

    @property
    def _silent(self) -> bool:
        return time.monotonic() - self._heard > self._patience

    def _watch(self) -> None:
        while not self._node.stopping.wait(link.BEAT_SECONDS):
            self._beat(wire.EMPTY)
            with self._changed:
                if self._beats.latest():
                    self._heard = time.monotonic()
                    self._changed.notify_all()
                elif self._silent and not all(self._goals.values()):
                    self._goals = dict.fromkeys(self._goals, True)
                    self._interrupt(Halt("stopped", self.lost, relieve=True))
                    for goal in self._goals:
                        goal.cancel.set()

    def _fetch(self, request: Fields) -> Reply:
        path = self.greeting.place(Path(request["path"]))
        if path.is_file():
            with path.open("rb") as file:
                file.seek(request["offset"])
                return {"size": path.stat().st_size, "data": file.read(PIECE_BYTES)}
        with self._changed:
            if not self._changed.wait_for(lambda: not self._goals, IDLE_SECONDS):
                raise Rejected("The cell is busy with another program. Wait for it, or cancel it.")
            files = [file for file in path.rglob("*") if file.is_file() and file.suffix != ".part"]
        return {"files": [str(file.relative_to(path)) for file in files]}
