"""Compiling a search, keeping the code between starts, and placing it on devices."""
