/* Automata with a tree in each state, on a tape. A tree that ends starts again. */

#include "tree.h"

INLINE int run(const void *program, int slots, Tape tape, int max_steps, uint64_t number) {
    Run now = {max_steps, program};
    for (const Node *root; (root = now.next);)
        for (now.next = 0; visit(root, &tape, &now);) {}
    return max_steps - now.left;
}
