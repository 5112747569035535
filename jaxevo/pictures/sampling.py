"""Picking a few of many things to draw."""

from typing import Any

import numpy as np


def evenly(items: Any, most: int) -> list:
    """With the first and the last."""
    return [items[index] for index in np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]
