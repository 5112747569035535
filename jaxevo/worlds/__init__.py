"""What programs act on."""
