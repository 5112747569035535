/* jaxevo's default search on `switch`: fresh words, the interpreter of fsa.c, lexicase selection, elites and restarts.
   It ends with the first program that makes no error in training. */

#include <math.h>
#include <stdlib.h>

#include "fsa.c"
#include "fsa_variation.h"

typedef struct { /* As `_COUNTS` and `_SHARES` in switch_search.py. */
    int32_t population, generations, cases, min_length, max_length, max_zeros, elites, mutations, restart;
    int32_t short_share, unusual, crossover, mutation; /* In millionths. */
    int32_t edges[];                                   /* Of `mutate`. */
} Settings;

typedef struct {
    int errors, size, steps, member;
} Rank;

/* A word between two markers, and what it should become. Returns the cells of both. */
static int random_case(const Settings *settings, int8_t *tape, int8_t *wanted) {
    int low = settings->min_length, high = settings->max_length, digits = 32 - __builtin_clz(high);
    int length = between(low, chance(settings->short_share) ? low + ((high - low) >> between(1, 4)) : high);
    int most_zeros = chance(settings->unusual) ? (1 << between(0, digits)) - 1 : settings->max_zeros;
    for (int cell = 1, zeros = 0, symbol = 0; cell <= length; cell++) {
        tape[cell] = zeros ? 0 : (symbol = between(1, SYMBOLS));
        wanted[cell] = symbol;
        zeros = zeros ? zeros - 1 : between(0, most_zeros);
    }
    tape[0] = wanted[0] = tape[length + 1] = wanted[length + 1] = MARKER;
    return length + 2;
}

/* Score everyone on fresh words. `errors` is [cases, population]. Returns the steps of all runs. */
static long score(const Settings *settings, const Automaton *members, int16_t *errors, Rank *ranks) {
    int cases = settings->cases, width = settings->max_length + 2, lengths[cases];
    int8_t tapes[cases][width], wanted[cases][width], cells[width];
    long steps = 0;
    for (int c = 0; c < cases; c++) lengths[c] = random_case(settings, tapes[c], wanted[c]);
    for (int p = 0; p < settings->population; p++) {
        Rank rank = {0, size_of(members + p), 0, p};
        for (int c = 0; c < cases; c++) {
            int wrong = 0, length = lengths[c];
            memcpy(cells, tapes[c], length);
            rank.steps += run(members[p].rows, SLOTS + 1, (Tape){cells, length, 1}, 5 * (length - 2) + 20, 0);
            for (int i = 0; i < length; i++) wrong += cells[i] != wanted[c][i];
            rank.errors += errors[c * settings->population + p] = wrong;
        }
        ranks[p] = rank;
        steps += rank.steps;
    }
    return steps;
}

static int compare(const void *first, const void *second) {
    const Rank *one = first, *other = second;
    if (one->errors != other->errors) return one->errors - other->errors;
    return one->size != other->size ? one->size - other->size : one->steps - other->steps;
}

/* Go through the cases in random order, and keep the candidates that do best on each, until one is left. */
static int lexicase(const Settings *settings, const int16_t *errors, int count, int *order) {
    int candidates[count];
    for (int i = 0; i < count; i++) candidates[i] = i;
    for (int turn = 0; turn < settings->cases && count > 1; turn++) {
        int place = between(turn, settings->cases - 1), chosen = order[place], best = INT16_MAX, kept = 0;
        const int16_t *row = errors + chosen * settings->population;
        order[place] = order[turn], order[turn] = chosen;
        for (int i = 0; i < count; i++) best = least(best, row[candidates[i]]);
        for (int i = 0; i < count; i++) candidates[kept] = candidates[i], kept += row[candidates[i]] == best;
        count = kept;
    }
    return candidates[below(count)];
}

/* Distinct elites, then children. `next` has room for one more than the `breeders`, whose `ranks` are sorted. */
static void breed(const Settings *settings, const Automaton *members, const int16_t *errors, const Rank *ranks,
                  int breeders, Automaton *next) {
    int made = 0, order[settings->cases];
    for (int i = 0; i < breeders && made < settings->elites; i++) {
        int same = 0;
        while (same < made && memcmp(next + same, members + ranks[i].member, sizeof *next)) same++;
        if (same == made) next[made++] = members[ranks[i].member];
    }
    for (int c = 0; c < settings->cases; c++) order[c] = c;
    for (Automaton *pair = next + made; pair < next + breeders; pair += 2) {
        const Automaton *mother = members + lexicase(settings, errors, breeders, order);
        const Automaton *father = members + lexicase(settings, errors, breeders, order);
        if (chance(settings->crossover)) cross(pair, mother, father);
        else pair[0] = *mother, pair[1] = *father;
        for (int i = 0; i < 2; i++)
            for (int times = chance(settings->mutation) * between(1, settings->mutations); times; times--)
                mutate(pair + i, settings->edges);
    }
}

/* One run. `result` gets its generations, the errors of its last best program, and the steps of all its runs.
   The last member is the best program so far. It is scored, but does not breed. */
void search(const Settings *settings, int seed, int number, int64_t *result) {
    int population = settings->population, breeders = population - 1, patience = settings->restart, idle = 0;
    Automaton *both = malloc(2 * population * sizeof *both), *members = both, *next = both + population;
    int16_t errors[settings->cases * population];
    Rank ranks[population];
    double loss = NAN, record = INFINITY;
    generator = (uint64_t)seed << 32 | number;
    for (int p = 0; p < population; p++) replace_all(members + p);
    for (result[0] = 1, result[2] = 0;; result[0]++) {
        result[2] += score(settings, members, errors, ranks);
        qsort(ranks, breeders, sizeof *ranks, compare);
        Rank best = ranks[breeders].errors < ranks[0].errors ? ranks[breeders] : ranks[0];
        if (!(result[1] = best.errors) || result[0] == settings->generations) break;
        loss = isnan(loss) ? ranks[0].errors : loss + 0.2 * (ranks[0].errors - loss); /* As in search/restarts.py. */
        if (loss < 0.97 * record) record = loss, idle = 0;
        else idle++;
        if (idle < patience) breed(settings, members, errors, ranks, breeders, next);
        else {
            for (int p = 0; p < breeders; p++) replace_all(next + p);
            loss = NAN, record = INFINITY, patience += (patience + 1) / 2;
        }
        next[breeders] = members[best.member];
        Automaton *spent = members;
        members = next, next = spent;
    }
    free(both);
}
