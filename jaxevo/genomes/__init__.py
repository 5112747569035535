"""The bundled kinds of program. Each is the folder that the first word of its text form names.

The modules beside the folders are what kinds share, and users' kinds may use them too.
"""
