/* Self-driving automata in flat tables: a straightforward evaluator, and the SDA paper's steady-state loop. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "random.h"

typedef struct {
    uint8_t target, length, response[2];
} Transition;

typedef struct {
    const uint8_t *wanted;
    int length, states, symbols;
} Problem;

/* Fill the output, which has room for one symbol more than the target, and count the matches. */
static int score(const Problem *problem, const Transition *table, uint8_t start, uint8_t *restrict output) {
    int length = problem->length, symbols = problem->symbols, state = 0, written = 1, matches = 0;
    output[0] = start;
    for (int read = 0; written < length; read++) {
        Transition next = table[state * symbols + output[read]];
        memcpy(output + written, next.response, 2);
        written += next.length;
        state = next.target;
    }
    for (int i = 0; i < length; i++) matches += output[i] == problem->wanted[i];
    return matches;
}

/* `tables` is [programs, states, symbols]; `starts` and `errors` are [programs]. */
void evaluate(const Transition *tables, const uint8_t *starts, int programs, int states, int symbols,
              const uint8_t *wanted, int length, int threads, int32_t *errors) {
    Problem problem = {wanted, length, states, symbols};
#pragma omp parallel for schedule(static) num_threads(threads)
    for (long p = 0; p < programs; p++) {
        uint8_t output[length + 1];
        errors[p] = length - score(&problem, tables + p * states * symbols, starts[p], output);
    }
}

/* The search. */

typedef struct { /* As `_SETTINGS` in sda.py. */
    int32_t population, reports, events, tournament, target_mutations, response_mutations, cull_every, patience;
    int32_t crossover, mutation, cull_share; /* In millionths. */
} Settings;

enum { NEW_START = MILLION / 10 };

typedef struct {
    Transition *table;
    int start, score;
} Member;

typedef struct {
    Problem problem;
    Settings settings;
    int cells;       /* In a table. */
    Member *members; /* The population, then three places for children. */
    int *order;      /* A permutation of the population. */
    uint8_t *output;
    uint64_t random;
    int leading, best; /* The population's highest score, and the highest ever. */
} Search;

static inline int below(Search *search, int bound) { return drawn_below(&search->random, bound); }

static inline int chance(Search *search, int millionths) {
    return millionths == MILLION || below(search, MILLION) < millionths;
}

static void rescore(Search *search, Member *member) {
    member->score = score(&search->problem, member->table, member->start, search->output);
}

static void copy(const Search *search, Member *to, const Member *from) {
    memcpy(to->table, from->table, search->cells * sizeof(Transition));
    to->start = from->start;
    to->score = from->score;
}

static void new_response(Search *search, Transition *transition) {
    transition->length = 1 + below(search, 2);
    for (int i = 0; i < 2; i++) transition->response[i] = below(search, search->problem.symbols);
}

static void renew(Search *search, Member *member) {
    member->start = below(search, search->problem.symbols);
    for (int cell = 0; cell < search->cells; cell++) {
        member->table[cell].target = below(search, search->problem.states);
        new_response(search, member->table + cell);
    }
    rescore(search, member);
}

static void cross(Search *search, Member *children) {
    int states = search->problem.states, symbols = search->problem.symbols;
    int one = below(search, states), other = below(search, states - 1);
    other += other >= one;
    int low = one < other ? one : other, high = one + other - low;
    Transition *restrict first = children[0].table, *restrict second = children[1].table;
    for (int cell = low * symbols; cell < (high + 1) * symbols; cell++) {
        Transition kept = first[cell];
        first[cell] = second[cell];
        second[cell] = kept;
    }
    if (low == 0) {
        int kept = children[0].start;
        children[0].start = children[1].start;
        children[1].start = kept;
    }
    for (int i = 0; i < 2; i++) rescore(search, children + i);
}

static void mutate(Search *search, Member *child) {
    if (chance(search, NEW_START)) child->start = below(search, search->problem.symbols);
    for (int i = 0; i < search->settings.target_mutations; i++) {
        int cell = below(search, search->cells);
        child->table[cell].target = below(search, search->problem.states);
    }
    for (int i = 0; i < search->settings.response_mutations; i++)
        new_response(search, child->table + below(search, search->cells));
    rescore(search, child);
}

/* Bring `count` distinct members, drawn at random, to the front of `order`. */
static void draw(Search *search, int count) {
    for (int i = 0; i < count; i++) {
        int place = i + below(search, search->settings.population - i), drawn = search->order[place];
        search->order[place] = search->order[i];
        search->order[i] = drawn;
    }
}

static void mate(Search *search) {
    int size = search->settings.tournament, *order = search->order;
    Member *members = search->members, *children = members + search->settings.population, *spared = children + 2;
    draw(search, size);
    for (int i = 1; i < size; i++) {
        int entrant = order[i], place = i;
        for (; place && members[order[place - 1]].score < members[entrant].score; place--)
            order[place] = order[place - 1];
        order[place] = entrant;
    }
    for (int i = 0; i < 2; i++) copy(search, children + i, members + order[i]);
    if (chance(search, search->settings.crossover)) cross(search, children);
    int leading = search->leading;
    for (int i = 0; i < 2; i++) {
        Member *child = children + i;
        int lifted = child->score > leading;
        if (lifted) copy(search, spared, child);
        if (chance(search, search->settings.mutation)) mutate(search, child);
        if (lifted && child->score < spared->score) child = spared;
        copy(search, members + order[size - 2 + i], child);
        if (child->score > search->leading) search->leading = child->score;
    }
}

static void regenerate(Search *search, int count) {
    draw(search, count);
    for (int i = 0; i < count; i++) renew(search, search->members + search->order[i]);
    search->leading = 0;
    for (int i = 0; i < search->settings.population; i++)
        if (search->members[i].score > search->leading) search->leading = search->members[i].score;
}

/* One run. `result` gets its best score and the reports that it took. */
void steady_state(const Settings *settings, int states, int symbols, const uint8_t *wanted, int length, int seed,
                  int run, int32_t *result) {
    int population = settings->population, cells = states * symbols, reports = 0, idle = 0;
    Transition *tables = malloc((population + 3) * cells * sizeof(Transition));
    Member members[population + 3];
    int order[population];
    uint8_t output[length + 1];
    Search search = {{wanted, length, states, symbols}, *settings, cells, members, order, output,
                     (uint64_t)seed << 32 | run, 0, -1};
    for (int i = 0; i < population + 3; i++) members[i].table = tables + i * cells;
    for (int i = 0; i < population; i++) order[i] = i;
    regenerate(&search, population);
    while (reports < settings->reports && idle < settings->patience && search.best < length) {
        for (int event = 0; event < settings->events; event++) mate(&search);
        idle = search.leading > search.best ? 0 : idle + 1;
        if (!idle) search.best = search.leading;
        if (++reports % settings->cull_every == 0)
            regenerate(&search, (long)population * settings->cull_share / MILLION);
    }
    free(tables);
    result[0] = search.best;
    result[1] = reports;
}
