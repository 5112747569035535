"""Programs that measure jaxevo. They are no part of the package."""
