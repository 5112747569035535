"""Programs outside jaxevo: as C, as Python and as Graphviz."""
