/* Dungeons and contact networks from self-driving automata, straightforwardly and in flat arrays. */

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint8_t target, length, response[2];
} Transition;

typedef struct {
    const Transition *table;
    int symbols, state, read, written;
    uint8_t *output; /* Has room for one symbol more than is asked for. */
} Writer;

static Writer writer_of(const Transition *table, int symbols, uint8_t start, uint8_t *output) {
    output[0] = start;
    return (Writer){table, symbols, 0, 0, 1, output};
}

static inline void write_until(Writer *writer, int length) {
    while (writer->written < length) {
        Transition next = writer->table[writer->state * writer->symbols + writer->output[writer->read++]];
        memcpy(writer->output + writer->written, next.response, 2);
        writer->written += next.length;
        writer->state = next.target;
    }
}

/* Dungeons. The automaton writes only as much as the map uses. */

enum { SIZE = 80, ROOMS = 512, PROPOSALS = 4761, BITS = 21 };

typedef struct {
    int x, y, w, h;
} Room;

static Room proposed(int bits, const Room *rooms, int count) {
    int p = bits >> 13, side = bits >> 11 & 3, kind = bits >> 8 & 7, o = bits >> 4 & 15, z = bits & 15;
    Room parent = rooms[count <= 256 ? p % count : count - 256 + p], room = {0, 0, z % 4 + 1, z / 4 + 1};
    if (kind == 0) room.w = side < 2 ? z + 1 : 1, room.h = side < 2 ? 1 : z + 1;
    room.x = side == 0 ? parent.x + parent.w : side == 1 ? parent.x - room.w : parent.x + o % parent.w;
    room.y = side == 2 ? parent.y + parent.h : side == 3 ? parent.y - room.h : parent.y + o % parent.h;
    return room;
}

static int placed(Room room, uint8_t board[SIZE][SIZE]) {
    if (room.x < 0 || room.y < 0 || room.x + room.w > SIZE || room.y + room.h > SIZE) return 0;
    for (int y = room.y; y < room.y + room.h; y++)
        for (int x = room.x; x < room.x + room.w; x++)
            if (board[y][x]) return 0;
    for (int y = room.y; y < room.y + room.h; y++) memset(&board[y][room.x], 1, room.w);
    return 1;
}

static float dungeon(const Transition *table, uint8_t start) {
    uint8_t output[PROPOSALS * BITS + 1], board[SIZE][SIZE] = {0};
    Writer writer = writer_of(table, 2, start, output);
    Room rooms[ROOMS] = {{38, 38, 4, 4}};
    int count = placed(rooms[0], board), area = 0, left = SIZE, right = 0, bottom = SIZE, top = 0;
    for (int turn = 0; turn < PROPOSALS && count < ROOMS; turn++) {
        int bits = 0;
        write_until(&writer, (turn + 1) * BITS);
        for (int i = 0; i < BITS; i++) bits = bits << 1 | output[turn * BITS + i];
        rooms[count] = proposed(bits, rooms, count);
        count += placed(rooms[count], board);
    }
    for (Room *room = rooms; room < rooms + count; room++) {
        area += room->w * room->h;
        if (room->x < left) left = room->x;
        if (room->y < bottom) bottom = room->y;
        if (room->x + room->w - 1 > right) right = room->x + room->w - 1;
        if (room->y + room->h - 1 > top) top = room->y + room->h - 1;
    }
    return (float)area * area / ((right - left) * (top - bottom));
}

/* `tables` is [programs, states, 2]; `starts` and `scores` are [programs]. */
void dungeons(const Transition *tables, const uint8_t *starts, int programs, int states, float *scores) {
    for (long p = 0; p < programs; p++) scores[p] = dungeon(tables + p * states * 2, starts[p]);
}

/* Networks, with the default bounds and the goal `length`. */

enum { WEIGHTS = 6, SHORTEST = 3, ATTEMPTS = 5 };

typedef struct {
    int nodes, *degrees;
    uint16_t *neighbours; /* [nodes, nodes] */
    uint32_t *chances;    /* The same, out of 2^32. */
} Network;

static inline uint32_t draw(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return *state >> 32;
}

/* A breadth-first search, which tries an edge only if it leads to a susceptible node. */
static int epidemic(const Network *network, uint64_t *seed) {
    int n = network->nodes, head = 0, tail = 1, length = 0;
    uint16_t queue[n];
    uint8_t reached[n];
    memset(reached, 0, n);
    for (queue[0] = 0, reached[0] = 1; head < tail; length++)
        for (int end = tail; head < end; head++)
            for (int node = queue[head], k = node * n; k < node * n + network->degrees[node]; k++) {
                int other = network->neighbours[k];
                if (!reached[other] && draw(seed) < network->chances[k]) reached[queue[tail++] = other] = 1;
            }
    return length;
}

static int outside(int value, int low, int high) { return value < low ? low - value : value > high ? value - high : 0; }

static float mean_length(const uint8_t *weights, Network *network, int epidemics, uint64_t seed) {
    int n = network->nodes, edges = 0, weight = 0, total = 0;
    for (int i = 0; i < n * (n - 1) / 2; i++) edges += weights[i] > 0, weight += weights[i];
    int distance = outside(edges, n, 4 * n) + outside(weight, 4 * n, 16 * n);
    if (distance) return -distance;
    uint32_t chances[WEIGHTS];
    for (int w = 0; w < WEIGHTS; w++) chances[w] = (1 - pow(0.7, w)) * 4294967296.0;
    memset(network->degrees, 0, n * sizeof(int));
    for (int d = 1; d < n; d++)
        for (int i = 0; i + d < n; i++, weights++)
            for (int end = 0; *weights && end < 2; end++) {
                int node = end ? i + d : i, k = node * n + network->degrees[node]++;
                network->neighbours[k] = end ? i : i + d, network->chances[k] = chances[*weights];
            }
    for (int e = 0; e < epidemics; e++) {
        int length = 0;
        for (int attempt = 0; attempt < ATTEMPTS && length < SHORTEST; attempt++) length = epidemic(network, &seed);
        total += length;
    }
    return (float)total / epidemics;
}

/* `tables` is [programs, states, 6]; `starts` and `scores` are [programs]. */
void networks(const Transition *tables, const uint8_t *starts, int programs, int states, int n, int epidemics, int seed,
              float *scores) {
    uint8_t *output = malloc(n * n);
    Network network = {n, malloc(n * sizeof(int)), malloc(n * n * sizeof(uint16_t)), malloc(n * n * sizeof(uint32_t))};
    for (long p = 0; p < programs; p++) {
        Writer writer = writer_of(tables + p * states * WEIGHTS, WEIGHTS, starts[p], output);
        write_until(&writer, n * (n - 1) / 2);
        scores[p] = mean_length(output, &network, epidemics, seed);
    }
    free(output), free(network.degrees), free(network.neighbours), free(network.chances);
}
