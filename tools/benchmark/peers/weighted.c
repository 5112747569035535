/* A straightforward interpreter of weighted automata on a tape: sum the weights that hold, draw, and scan again. */

#include "tape.h"

typedef struct {
    int32_t condition; /* Zero ends a state's list. */
    int16_t target, action;
    float weight;
} Transition;

/* In [0, 1), from the high bits of Knuth's linear congruential generator. */
static inline float uniform(uint64_t *bits) {
    *bits = *bits * 6364136223846793005u + 1442695040888963407u;
    return (int32_t)(*bits >> 40) * 0x1p-24f;
}

INLINE int run(const void *program, int slots, Tape tape, int max_steps, uint64_t number) {
    uint64_t bits = (number + 1) * 0x9E3779B97F4A7C15u;
    int state = 0, steps = 0;
    bits ^= bits >> 32;
    while (steps < max_steps) {
        const Transition *row = (const Transition *)program + state * slots, *next, *last = 0;
        float total = 0;
        for (next = row; next->condition; next++)
            if (holds(next->condition, &tape)) total += next->weight, last = next;
        if (!last) break;
        float draw = uniform(&bits) * total;
        for (next = row; next < last; next++)
            if (holds(next->condition, &tape) && (draw -= next->weight) < 0) break;
        steps++;
        state = next->target;
        if (!act(next->action, &tape)) break;
    }
    return steps;
}
