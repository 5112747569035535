"""The bundled tasks, written on the public API alone."""
