"""The panel in rqt, which has started rclpy, spins `context.node`, and ends both itself."""

from typing import Any

from rqt_gui_py.plugin import Plugin  # type: ignore[import-not-found]

from forca_cli.graph import interfaces
from forca_cli.panel.link import Link
from forca_cli.panel.widget import Panel


class ForcaPlugin(Plugin):  # type: ignore[misc]
    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.setObjectName("Forca")
        interfaces.activate()
        self.panel = Panel(Link(context.node))
        if context.serial_number() > 1:
            self.panel.setWindowTitle(f"forca ({context.serial_number()})")
        context.add_widget(self.panel)

    def shutdown_plugin(self) -> None:
        self.panel.disconnect_from_graph()
