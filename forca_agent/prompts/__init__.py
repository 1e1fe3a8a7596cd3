"""What the model is told, as templates that fail on a missing value."""

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("forca_agent", "prompts"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(name: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.md").render(values)
