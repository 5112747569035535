/* A self-driving automaton, exported by jaxevo.
 *
 * For the declarations alone, define CONTROLLER_HEADER_ONLY before including this file.
 */

enum { CONTROLLER_SYMBOLS = 4 };

/* Each symbol's text, in UTF-8. */
extern const char *const controller_symbols[CONTROLLER_SYMBOLS];

/* Fill `output` with the first `length` symbols, as indices into controller_symbols.
 * Returns how many there are: fewer only if the automaton reads a transition that it lacks. */
unsigned long controller_write(unsigned char *output, unsigned long length);

#ifndef CONTROLLER_HEADER_ONLY

const char *const controller_symbols[CONTROLLER_SYMBOLS] = {"A", "C", "G", "T"};

/* A row for each state, and in it a transition for each symbol read. */
static const struct {
    unsigned short target; /* States count from 1. */
    unsigned char length;  /* Of the response; 0 if there is no transition. */
    unsigned char response[2];
} controller_table[][CONTROLLER_SYMBOLS] = {
    { /* state 1 */
        {1, 1, {1, 0}}, /* A -> 1 C */
        {2, 2, {2, 0}}, /* C -> 2 GA */
        {3, 2, {2, 1}}, /* G -> 3 GC */
        {3, 2, {2, 0}}, /* T -> 3 GA */
    },
    { /* state 2 */
        {0, 0, {0, 0}}, /* A has none */
        {1, 1, {2, 0}}, /* C -> 1 G */
        {3, 2, {3, 3}}, /* G -> 3 TT */
        {3, 2, {2, 2}}, /* T -> 3 GG */
    },
    { /* state 3 */
        {2, 2, {0, 1}}, /* A -> 2 AC */
        {0, 0, {0, 0}}, /* C has none */
        {1, 2, {3, 0}}, /* G -> 1 TA */
        {3, 2, {0, 3}}, /* T -> 3 AT */
    },
};

unsigned long controller_write(unsigned char *output, unsigned long length)
{
    unsigned long written = 0;
    int state = 1;
    if (length > 0) output[written++] = 0;
    for (unsigned long read = 0; written < length; read++) {
        const int symbol = output[read], count = controller_table[state - 1][symbol].length;
        if (count == 0) break;
        for (int i = 0; i < count && written < length; i++)
            output[written++] = controller_table[state - 1][symbol].response[i];
        state = controller_table[state - 1][symbol].target;
    }
    return written;
}

#endif
