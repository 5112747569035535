"""Hydra config groups: task, genome, algorithm and experiment."""
