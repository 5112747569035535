"""Colours that stay apart under colour blindness (Okabe and Ito's)."""

BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
ORANGE, SKY, YELLOW = "#E69F00", "#56B4E9", "#F0E442"
INK, GREY, PALE_BLUE, PALE_ORANGE = "#1A1A1A", "#666666", "#DDEEF8", "#FCF0D5"

_LINES = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY)


def line_colour(number: int) -> str:
    """For lines and text on white. The colours come round again."""
    return _LINES[number % len(_LINES)]
