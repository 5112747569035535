/* Straightforward interpreters of automata and trees that balance a pole on a cart, from four real registers. */

#include <math.h>
#include <stdint.h>

enum { NOP, DONE, LEFT, RIGHT };
enum { ALWAYS, EQ, NE, LT, GT, LE, GE };
enum { LEAF, SEQ, IF, WHILE };

/* A transition, or a node in prefix order, whose `target` says how much further on its second subtree begins. */
typedef struct {
    int32_t kind, reg, relation;
    float constant;
    int32_t target, action;
} Row;

typedef struct {
    float r[4]; /* Position, velocity, angle, spin. */
    int time, limit, left;
} Cart;

static inline int holds(const Row *row, const Cart *cart) {
    float value = cart->r[row->reg];
    switch (row->relation) {
    case LT: return value < row->constant;
    case GT: return value > row->constant;
    case EQ: return value == row->constant;
    case NE: return value != row->constant;
    case LE: return value <= row->constant;
    case GE: return value >= row->constant;
    default: return 1;
    }
}

/* Take a step, and say whether the run goes on. */
static inline int act(int action, Cart *cart) {
    float *r = cart->r;
    cart->left--;
    if (action < LEFT) return action == NOP && cart->left > 0;
    float sine = sinf(r[2]), cosine = cosf(r[2]);
    float push = ((action == RIGHT ? 10.0f : -10.0f) + 0.05f * r[3] * r[3] * sine) * (1 / 1.1f);
    float turn = (9.8f * sine - cosine * push) / (2.0f / 3 - 0.05f / 1.1f * cosine * cosine);
    r[0] += 0.02f * r[1];
    r[1] += 0.02f * (push - 0.05f / 1.1f * turn * cosine);
    r[2] += 0.02f * r[3];
    r[3] += 0.02f * turn;
    return ++cart->time < cart->limit && fabsf(r[0]) <= 2.4f && fabsf(r[2]) <= 0.21f && cart->left > 0;
}

static void run_automaton(const Row *rows, int slots, Cart *cart) {
    for (int state = 0;;) {
        const Row *next = rows + state * slots; /* A kind of zero ends a state's list. */
        while (next->kind && !holds(next, cart)) next++;
        if (!next->kind || !act(next->action, cart)) return;
        state = next->target;
    }
}

static int visit(const Row *node, Cart *cart) {
    if (node->kind == LEAF) return act(node->action, cart);
    if (!--cart->left) return 0;
    if (node->kind == SEQ && !visit(node + 1, cart)) return 0;
    if (node->kind == IF && holds(node, cart)) return visit(node + 1, cart);
    while (node->kind == WHILE && holds(node, cart))
        if (!visit(node + 1, cart) || !--cart->left) return 0;
    return visit(node + node->target, cart);
}

/* Each program has `size` rows: an automaton `slots` for each state, and a tree 0. */
void evaluate(const Row *rows, const float *starts, int programs, int size, int slots, int cases, int limit, int budget,
              int threads, int32_t *errors, int32_t *steps) {
#pragma omp parallel for schedule(dynamic, 8) num_threads(threads)
    for (int program = 0; program < programs; program++)
        for (int number = 0; number < cases; number++) {
            const float *start = starts + 4 * number;
            Cart cart = {{start[0], start[1], start[2], start[3]}, 0, limit, budget};
            if (slots)
                run_automaton(rows + program * size, slots, &cart);
            else
                while (visit(rows + program * size, &cart)) continue;
            errors[program * cases + number] = limit - cart.time;
            steps[program * cases + number] = budget - cart.left;
        }
}
