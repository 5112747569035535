"""A run's folder: its settings, inputs, checkpoints, events and results."""
