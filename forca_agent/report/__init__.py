"""Reports: each is one HTML file that needs nothing else, not even a network."""

from forca_agent.report.pages import write_report

__all__ = ["write_report"]
