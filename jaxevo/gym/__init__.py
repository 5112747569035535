"""Environments of reinforcement learning, from gymnax or Gymnasium, as tasks. Nothing here imports either."""
