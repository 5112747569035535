"""Figures, statistics and the page of `report`."""
