/* A straightforward recursive interpreter of trees, and of hybrids of them, on a tape. Nodes are in prefix order. */

#include "tape.h"

enum { LEAF, SEQ, IF, WHILE, REPEAT, GOTO };

typedef struct {
    int16_t kind;
    int16_t argument; /* The action, the condition, or how many times. */
    int16_t second;   /* How many nodes further on the second subtree begins, or the tree that a goto leads to. */
} Node;

typedef struct {
    int left;         /* Steps. */
    const Node *next; /* Where a goto has led. */
} Run;

/* Run a subtree, with at least one step left, and say whether the tree goes on. */
static int visit(const Node *node, Tape *restrict tape, Run *restrict now) {
    const Node *first = node + 1, *second = node + node->second;
    if (node->kind == LEAF) return (--now->left > 0) & act(node->argument, tape);
    if (!--now->left) return 0;
    switch (node->kind) {
    case GOTO:
        now->next = second;
        return 0;
    case SEQ:
        if (!visit(first, tape, now)) return 0;
        break;
    case IF:
        if (holds(node->argument, tape)) return visit(first, tape, now);
        break;
    case WHILE:
        while (holds(node->argument, tape))
            if (!visit(first, tape, now) || !--now->left) return 0;
        break;
    case REPEAT:
        for (int turn = 0; turn < node->argument; turn++)
            if (!visit(first, tape, now) || !--now->left) return 0;
    }
    return visit(second, tape, now);
}
