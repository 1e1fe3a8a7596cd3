"""One change to nested data."""

import copy
from collections.abc import Iterator
from typing import Any

from hypothesis import strategies as st


@st.composite
def changed(
    draw: st.DrawFn, value: Any, numbers: st.SearchStrategy[Any], others: st.SearchStrategy[Any]
) -> Any:
    """Any one part is replaced. A number mostly stays one, so that it gets past the types."""
    root = [copy.deepcopy(value)]
    places = list(_places(root))
    holder, key = places[draw(st.randoms(use_true_random=True)).randrange(len(places))]
    stays = isinstance(holder[key], int | float) and draw(st.integers(0, 3)) < 3
    holder[key] = draw(numbers if stays else others)
    return root[0]


def _places(value: Any) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
