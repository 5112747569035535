"""The bundled kinds of program. Each is the folder that the first word of its text form names.

Each documents its arrays and their columns, as in `from jaxevo.genomes import fsa` and `help(fsa.FSA)`.
The modules beside the folders are what kinds share, and users' kinds may use them too.
"""
