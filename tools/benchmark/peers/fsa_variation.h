/* jaxevo's random automata, crossover and mutations with the default bounds, on the arrays that fsa.c runs. */

#include "random.h"

enum { STATES = 8, SLOTS = 8, SYMBOLS = 4, ACTIONS = WRITE + SYMBOLS + 1, ATTEMPTS = 4 };

typedef struct {
    Transition rows[STATES][SLOTS + 1]; /* All that is not in use is zero. */
    int8_t counts[STATES];
    int16_t states;
} Automaton;

static uint64_t generator;

static inline int below(int bound) { return drawn_below(&generator, bound); }
static inline int between(int low, int high) { return low + below(high - low + 1); }
static inline int chance(int millionths) { return below(MILLION) < millionths; }
static inline int least(int one, int other) { return one < other ? one : other; }
static inline int most(int one, int other) { return one > other ? one : other; }

#define EACH_TRANSITION(automaton, name)                                                                             \
    for (int state = 0; state < (automaton)->states; state++)                                                        \
        for (Transition *name = (automaton)->rows[state]; name->condition; name++)

static int size_of(const Automaton *automaton) {
    int size = 0;
    for (int state = 0; state < STATES; state++) size += automaton->counts[state];
    return size;
}

static int random_condition(void) { return 1 << below(SYMBOLS + 2); }

static Transition random_transition(int states) {
    return (Transition){random_condition(), below(states), below(ACTIONS)};
}

/* The targets are among the first `states`. */
static void add_state(Automaton *automaton, int count, int states) {
    for (int slot = 0; slot < count; slot++) automaton->rows[automaton->states][slot] = random_transition(states);
    automaton->counts[automaton->states++] = count;
}

static Transition *any_transition(Automaton *automaton) {
    int number = below(size_of(automaton)), state = 0;
    while (number >= automaton->counts[state]) number -= automaton->counts[state++];
    return automaton->rows[state] + number;
}

/* A state with from `low` to `high` transitions, or -1. */
static int any_state(const Automaton *automaton, int low, int high) {
    int fitting[STATES], found = 0;
    for (int state = 0; state < automaton->states; state++)
        if (automaton->counts[state] >= low && automaton->counts[state] <= high) fitting[found++] = state;
    return found ? fitting[below(found)] : -1;
}

static int insert(Automaton *automaton, Transition transition) {
    int state = any_state(automaton, 0, SLOTS - 1);
    if (state < 0) return 0;
    int count = automaton->counts[state]++, slot = between(0, count);
    memmove(automaton->rows[state] + slot + 1, automaton->rows[state] + slot, (count - slot) * sizeof(Transition));
    automaton->rows[state][slot] = transition;
    return 1;
}

/* Each mutation says whether it could apply. */

static int change_action(Automaton *automaton) { return any_transition(automaton)->action = below(ACTIONS), 1; }

static int change_target(Automaton *automaton) {
    return any_transition(automaton)->target = below(automaton->states), 1;
}

static int follow_target(Automaton *automaton) {
    Transition *old = any_transition(automaton);
    return old->target = automaton->rows[old->target][below(automaton->counts[old->target])].target, 1;
}

static int change_condition(Automaton *automaton) {
    return any_transition(automaton)->condition = random_condition(), 1;
}

static int split_transition(Automaton *automaton) {
    int new = automaton->states;
    if (new == STATES) return 0;
    Transition *old = any_transition(automaton);
    add_state(automaton, 1, new + 1);
    automaton->rows[new][0].target = old->target;
    return old->target = new, 1;
}

static int shuffle_state(Automaton *automaton) {
    int state = any_state(automaton, 2, SLOTS);
    if (state < 0) return 0;
    for (int slot = automaton->counts[state] - 1; slot > 0; slot--) {
        Transition *row = automaton->rows[state], *other = row + below(slot + 1), kept = row[slot];
        row[slot] = *other, *other = kept;
    }
    return 1;
}

static int exchange_states(Automaton *automaton) {
    if (automaton->states < 2) return 0;
    int one = below(automaton->states), other = below(automaton->states - 1);
    other += other >= one;
    EACH_TRANSITION(automaton, each)
        each->target = each->target == one ? other : each->target == other ? one : each->target;
    return 1;
}

static int insert_transition(Automaton *automaton) { return insert(automaton, random_transition(automaton->states)); }

static int insert_state(Automaton *automaton) {
    int new = automaton->states;
    if (new == STATES) return 0;
    if (!insert(automaton, (Transition){random_condition(), new, below(ACTIONS)}))
        any_transition(automaton)->target = new;
    return add_state(automaton, between(1, SLOTS), new + 1), 1;
}

static int remove_transition(Automaton *automaton) {
    int state = any_state(automaton, 2, SLOTS);
    if (state < 0) return 0;
    int count = automaton->counts[state]--, slot = below(count);
    memmove(automaton->rows[state] + slot, automaton->rows[state] + slot + 1, (count - slot) * sizeof(Transition));
    return 1;
}

static int remove_state(Automaton *automaton) {
    if (automaton->states < 2) return 0;
    int last = --automaton->states, gone = between(1, last);
    memmove(automaton->rows[gone], automaton->rows[last], sizeof *automaton->rows);
    memset(automaton->rows[last], 0, sizeof *automaton->rows);
    automaton->counts[gone] = automaton->counts[last];
    automaton->counts[last] = 0;
    EACH_TRANSITION(automaton, each)
        each->target = each->target == gone ? below(last) : each->target == last ? gone : each->target;
    return 1;
}

static int replace_all(Automaton *automaton) {
    memset(automaton, 0, sizeof *automaton);
    for (int states = between(1, STATES); automaton->states < states;) add_state(automaton, between(1, SLOTS), states);
    return 1;
}

/* In the order of `Variation.weights` in fsa_variation.py. */
static int (*const MUTATIONS[])(Automaton *) = {
    change_action,   change_target,     follow_target, change_condition,  split_transition, shuffle_state,
    exchange_states, insert_transition, insert_state,  remove_transition, remove_state,     replace_all,
};

/* `edges` are the mutations' cumulative weights, in millionths. */
static void mutate(Automaton *automaton, const int32_t *edges) {
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int drawn = below(MILLION), kind = 0;
        while (drawn >= edges[kind]) kind++;
        if (MUTATIONS[kind](automaton)) return;
    }
}

/* A bit for each of `count` random states other than the start. */
static int random_set(const Automaton *automaton, int count) {
    int set = 0;
    while (__builtin_popcount(set) < count) set |= 1 << between(1, automaton->states - 1);
    return set;
}

/* Append the parent's states in `set`. A lost target is projected onto the `count` states from `first` on. */
static void append(Automaton *child, const Automaton *parent, int set, int first, int count) {
    int numbers[STATES], next = child->states;
    for (int state = 0; state < parent->states; state++)
        numbers[state] = set >> state & 1 ? next++ : first + below(count);
    for (int state = 0; state < parent->states; state++) {
        if (!(set >> state & 1)) continue;
        Transition *row = memcpy(child->rows[child->states], parent->rows[state], sizeof *child->rows);
        for (; row->condition; row++) row->target = numbers[row->target];
        child->counts[child->states++] = parent->counts[state];
    }
}

static void graft(Automaton *child, const Automaton *host, int given, const Automaton *donor, int taken) {
    int stay = host->states - __builtin_popcount(given), come = __builtin_popcount(taken);
    memset(child, 0, sizeof *child);
    append(child, host, ~given, come ? stay : 0, come ? come : stay);
    append(child, donor, taken, 0, stay);
}

/* The parents trade random sets of states, and each keeps its start. */
static void cross(Automaton *children, const Automaton *mother, const Automaton *father) {
    int given = between(least(1, mother->states - 1), mother->states - 1);
    int low = given - least(mother->states - 1, STATES - father->states);
    int high = given + least(STATES - mother->states, father->states - 1);
    int hers = random_set(mother, given);
    int his = random_set(father, between(most(low, 0), least(high, father->states - 1)));
    graft(children, mother, hers, father, his);
    graft(children + 1, father, his, mother, hers);
}
