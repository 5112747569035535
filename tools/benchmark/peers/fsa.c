/* A straightforward interpreter of automata on a tape: first matching transition, byte tape, early exit. */

#include "tape.h"

typedef struct {
    int16_t condition; /* Zero ends a state's list. */
    int16_t target, action;
} Transition;

INLINE int run(const void *program, int slots, Tape tape, int max_steps, uint64_t number) {
    int state = 0, steps = 0;
    while (steps < max_steps) {
        const Transition *next = (const Transition *)program + state * slots;
        while (next->condition && !holds(next->condition, &tape)) next++;
        if (!next->condition) break;
        steps++;
        state = next->target;
        if (!act(next->action, &tape)) break;
    }
    return steps;
}
