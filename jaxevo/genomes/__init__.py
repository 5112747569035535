"""The kinds of program. Each is the module named by the first word of its text form."""
