"""The records that all else is written on: tasks, worlds, genomes and algorithms; errors, keys and array helpers."""
