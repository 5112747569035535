/* A straightforward interpreter of Mealy machines on a tape: one look-up a step. */

#include "tape.h"

typedef struct {
    int16_t present, target, action;
} Entry;

INLINE int run(const void *program, int slots, Tape tape, int max_steps, uint64_t number) {
    int state = 0, steps = 0;
    while (steps < max_steps) {
        const Entry *next = (const Entry *)program + state * slots + tape.cells[tape.head] - MARKER;
        if (!next->present) break;
        steps++;
        state = next->target;
        if (!act(next->action, &tape)) break;
    }
    return steps;
}
