"""Where programs meet worlds."""
