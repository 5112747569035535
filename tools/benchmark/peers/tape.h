/* A byte tape between two markers, and every program on every case, for the interpreters that share them. */

#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define INLINE static inline __device__
#else
#define INLINE static inline
#endif

enum { MARKER = -1 };
enum { NOP, DONE, LEFT, RIGHT, WRITE };

typedef struct {
    int8_t *cells;
    int length, head;
} Tape;

/* A program is `bytes` long, in rows of `slots`. tape_arrays.py gives the shapes; `errors` and `steps` are
   [programs, cases]. */
typedef struct {
    const char *population;
    const int8_t *tapes, *wanted;
    const int32_t *lengths;
    int32_t *errors, *steps;
    int programs, bytes, slots, cases, width, max_steps;
} Batch;

/* Bit s - MARKER of a condition is set if it holds for the symbol s. */
INLINE int holds(int condition, const Tape *tape) { return condition >> (tape->cells[tape->head] - MARKER) & 1; }

/* Do an action, and say whether the run goes on. */
INLINE int act(int action, Tape *tape) {
    if (action >= WRITE) {
        if (tape->cells[tape->head] != MARKER) tape->cells[tape->head] = action - WRITE;
        return 1;
    }
    if (action == RIGHT) return ++tape->head < tape->length;
    if (action == LEFT) return --tape->head >= 0;
    return action != DONE;
}

/* The including file's interpreter: change the tape in place, and return the steps taken. */
INLINE int run(const void *program, int slots, Tape tape, int max_steps, uint64_t number);

/* Program `p` on case `c`, with room for the tape in `cells`. It is all that a thread of fsa.cu does. */
INLINE void run_case(Batch batch, long p, long c, int8_t *__restrict__ cells) {
    Tape tape = {cells, batch.lengths[c], 1};
    long number = p * batch.cases + c;
    int wrong = 0;
    memcpy(cells, batch.tapes + c * batch.width, tape.length);
    batch.steps[number] = run(batch.population + p * batch.bytes, batch.slots, tape, batch.max_steps, number);
    for (int i = 0; i < tape.length; i++) wrong += cells[i] != batch.wanted[c * batch.width + i];
    batch.errors[number] = wrong;
}

#ifndef __CUDACC__
void evaluate(const Batch *batch, int threads) {
#pragma omp parallel for schedule(dynamic, 8) num_threads(threads)
    for (long p = 0; p < batch->programs; p++) {
        int8_t cells[batch->width];
        for (long c = 0; c < batch->cases; c++) run_case(*batch, p, c, cells);
    }
}
#endif
