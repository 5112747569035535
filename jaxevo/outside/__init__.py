"""Worlds in other processes or on other machines, driven by the line protocol of docs/reference/protocol.md."""
