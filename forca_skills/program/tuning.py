"""How a program hands a number to the tuner."""


def tunable(name: str, value: float, low: float, high: float) -> float:
    """Returns `value`, and lets the tuner rewrite it within the range to raise `robot.score`.

    Write all four as literals, as in `PRESS = tunable("press", 6.0, 3.0, 9.0)`.
    """
    return value
