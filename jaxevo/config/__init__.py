"""Settings and users' files: reading them, checking them, and building the parts that they name."""
