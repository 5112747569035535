/* A straightforward interpreter of Mealy machines in Tartarus: a byte for each cell, and a table of readings. */

#include <stdint.h>
#include <string.h>

enum { EMPTY, BOX, WALL };
enum { FORWARD, LEFT, RIGHT };
enum { WIDTH = 8, MOVES = 80, BEST_SCORE = 10 };

typedef struct {
    uint8_t cells[WIDTH * WIDTH], place, heading;
} Room;

typedef struct {
    uint8_t target, action;
} Entry;

/* From a cell to its neighbours, clockwise from north, and then once more so that no index wraps. */
static const int around[] = {-8, -7, 1, 9, 8, 7, -1, -9, -8, -7, 1, 9, 8, 7, -1, -9};

static int errors_of(const Entry *table, int readings, const int16_t *columns, const Room *start) {
    uint8_t cells[WIDTH * WIDTH];
    int place = start->place, heading = start->heading, state = 0, score = 0;
    memcpy(cells, start->cells, sizeof cells);
    for (int move = 0; move < MOVES; move++) {
        int reading = 0;
        for (int i = 0; i < 8; i++) reading = 3 * reading + cells[place + around[2 * heading + i]];
        const Entry entry = table[state * readings + columns[reading]];
        state = entry.target;
        if (entry.action == LEFT) {
            heading = (heading + 3) & 3;
        } else if (entry.action == RIGHT) {
            heading = (heading + 1) & 3;
        } else {
            const int stride = around[2 * heading], ahead = place + stride;
            if (cells[ahead] == BOX && cells[ahead + stride] == EMPTY) {
                cells[ahead + stride] = BOX;
                cells[ahead] = EMPTY;
            }
            if (cells[ahead] == EMPTY) place = ahead;
        }
    }
    for (int i = 1; i <= 6; i++) {
        score += (cells[WIDTH + i] == BOX) + (cells[6 * WIDTH + i] == BOX);
        score += (cells[i * WIDTH + 1] == BOX) + (cells[i * WIDTH + 6] == BOX);
    }
    return BEST_SCORE - score;
}

/* `columns` has the column of each reading, read as a number in base 3. */
void evaluate(const Entry *tables, const int16_t *columns, const Room *starts, int programs, int states, int readings,
              int cases, int threads, int32_t *errors) {
#pragma omp parallel for schedule(static) num_threads(threads)
    for (long p = 0; p < programs; p++)
        for (long c = 0; c < cases; c++)
            errors[p * cases + c] = errors_of(tables + p * states * readings, readings, columns, starts + c);
}
