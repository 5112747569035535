/* A straightforward interpreter of automata on a tape: first matching transition, byte tape, early exit. */

#include <stdint.h>
#include <string.h>

enum { MARKER = -1 };
enum { NOP, DONE, LEFT, RIGHT, WRITE };

typedef struct {
    int16_t symbols; /* Bit s - MARKER is set if the condition holds for the symbol s. */
    int16_t target;
    int16_t action;
} Transition;

/* Change the tape in place, and return the steps taken. */
static int run(const Transition *transitions, const int32_t *counts, int slots, int8_t *restrict tape, int cells,
               int max_steps) {
    int state = 0, head = 1, steps = 0;
    while (steps < max_steps) {
        const Transition *next = transitions + state * slots, *end = next + counts[state];
        int symbol = tape[head], bit = 1 << (symbol - MARKER);
        while (next < end && !(next->symbols & bit)) next++;
        if (next == end) break;
        steps++;
        state = next->target;
        if (next->action >= WRITE) {
            if (symbol != MARKER) tape[head] = next->action - WRITE;
        } else if (next->action == RIGHT) {
            if (++head == cells) break;
        } else if (next->action == LEFT) {
            if (--head < 0) break;
        } else if (next->action == DONE) {
            break;
        }
    }
    return steps;
}

/* Every program on every case. fsa_arrays.py gives the shapes; `errors` and `steps` are [programs, cases]. */
void evaluate(const Transition *transitions, const int32_t *counts, const int8_t *tapes, const int8_t *wanted,
              const int32_t *cells, int programs, int states, int slots, int cases, int width, int max_steps,
              int threads, int32_t *errors, int32_t *steps) {
#pragma omp parallel for schedule(dynamic, 8) num_threads(threads)
    for (long p = 0; p < programs; p++) {
        int8_t tape[width];
        for (long c = 0; c < cases; c++) {
            int length = cells[c], wrong = 0;
            memcpy(tape, tapes + c * width, length);
            steps[p * cases + c] =
                run(transitions + p * states * slots, counts + p * states, slots, tape, length, max_steps);
            for (int i = 0; i < length; i++) wrong += tape[i] != wanted[c * width + i];
            errors[p * cases + c] = wrong;
        }
    }
}
