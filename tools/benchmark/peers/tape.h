/* A byte tape between two markers, and every program on every case, for the interpreters that share them. */

#include <stdint.h>
#include <string.h>

enum { MARKER = -1 };
enum { NOP, DONE, LEFT, RIGHT, WRITE };

typedef struct {
    int8_t *cells;
    int length, head;
} Tape;

/* Bit s - MARKER of a condition is set if it holds for the symbol s. */
static inline int holds(int condition, const Tape *tape) { return condition >> (tape->cells[tape->head] - MARKER) & 1; }

/* Do an action, and say whether the run goes on. */
static inline int act(int action, Tape *tape) {
    if (action >= WRITE) {
        if (tape->cells[tape->head] != MARKER) tape->cells[tape->head] = action - WRITE;
        return 1;
    }
    if (action == RIGHT) return ++tape->head < tape->length;
    if (action == LEFT) return --tape->head >= 0;
    return action != DONE;
}

/* The including file's interpreter: change the tape in place, and return the steps taken. */
static inline int run(const void *program, int slots, Tape tape, int max_steps, uint64_t number);

/* A program is `bytes` long, in rows of `slots`. fsa_arrays.py gives the cases; `errors` and `steps` are
   [programs, cases]. */
void evaluate(const char *population, const int8_t *tapes, const int8_t *wanted, const int32_t *lengths, int programs,
              int bytes, int slots, int cases, int width, int max_steps, int threads, int32_t *errors, int32_t *steps) {
#pragma omp parallel for schedule(dynamic, 8) num_threads(threads)
    for (long p = 0; p < programs; p++) {
        int8_t cells[width];
        for (long c = 0; c < cases; c++) {
            int length = lengths[c], wrong = 0;
            long number = p * cases + c;
            memcpy(cells, tapes + c * width, length);
            steps[number] = run(population + p * bytes, slots, (Tape){cells, length, 1}, max_steps, number);
            for (int i = 0; i < length; i++) wrong += cells[i] != wanted[c * width + i];
            errors[number] = wrong;
        }
    }
}
