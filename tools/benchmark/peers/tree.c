/* A straightforward recursive interpreter of trees on a tape. Nodes are in prefix order. */

#include "tape.h"

enum { LEAF, SEQ, IF, WHILE, REPEAT };

typedef struct {
    int16_t kind;
    int16_t argument; /* The action, the condition, or how many times. */
    int16_t second;   /* How many nodes further on the second subtree begins. */
} Node;

/* Run a subtree, with at least one step left, and say whether the run goes on. */
static int visit(const Node *node, Tape *restrict tape, int *restrict left) {
    const Node *first = node + 1, *second = node + node->second;
    if (node->kind == LEAF) return (--*left > 0) & act(node->argument, tape);
    if (!--*left) return 0;
    switch (node->kind) {
    case SEQ:
        if (!visit(first, tape, left)) return 0;
        break;
    case IF:
        if (holds(node->argument, tape)) return visit(first, tape, left);
        break;
    case WHILE:
        while (holds(node->argument, tape))
            if (!visit(first, tape, left) || !--*left) return 0;
        break;
    case REPEAT:
        for (int turn = 0; turn < node->argument; turn++)
            if (!visit(first, tape, left) || !--*left) return 0;
    }
    return visit(second, tape, left);
}

INLINE int run(const void *program, int slots, Tape tape, int max_steps, uint64_t number) {
    int left = max_steps;
    visit(program, &tape, &left);
    return max_steps - left;
}
