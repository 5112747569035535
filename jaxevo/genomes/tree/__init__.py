"""GP-trees: the class `Tree` of their arrays, the columns of a node, and the values of its column `NODE`."""

from jaxevo.core.kind import Kind, register_kind
from jaxevo.genomes.constants import digits_in
from jaxevo.genomes.syntax import CONSTANT, REGISTER, RELATION
from jaxevo.genomes.tree import listing, program
from jaxevo.genomes.tree.program import Tree, tree_of
from jaxevo.genomes.tree.text import ACTION, IF, LEAF, NODE, REPEAT, SEQ, TIMES, WHILE

__all__ = ["ACTION", "CONSTANT", "IF", "KIND", "LEAF", "NODE", "REGISTER", "RELATION", "REPEAT", "SEQ", "TIMES"]
__all__ += ["WHILE", "Tree", "tree_of"]

KIND = register_kind(
    Kind(
        "tree",
        Tree,
        program.parse,
        lower=Tree.lower,
        direct=Tree.direct,
        step_factor=4,  # Trees spend steps on their inner nodes.
        unit="nodes",
        bounds="genome.nodes or genome.node_weights.repeat",
        trim=Tree.trim,
        check=Tree.check,
        connections=Tree.connections,
        listing=listing.listing,
        fired=program.fired,
        room=program.room,
        remove=Tree.remove,
        digits=lambda tree, world: digits_in(tree.nodes, world),
    )
)
