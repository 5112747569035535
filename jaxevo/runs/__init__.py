"""Runs from start to result, and their folders on disk."""
