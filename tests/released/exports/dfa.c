/* An automaton that labels words, exported by jaxevo.
 *
 * For the declarations alone, define CONTROLLER_HEADER_ONLY before including this file.
 */

enum { CONTROLLER_SYMBOLS = 2, CONTROLLER_LABELS = 1 };

/* The text of each symbol and of each label, in UTF-8. */
extern const char *const controller_symbols[CONTROLLER_SYMBOLS];
extern const char *const controller_labels[CONTROLLER_LABELS];

/* The label of a word of `length` indices into controller_symbols, as an index into controller_labels.
 * Returns -1 if the word has an index that is no symbol's. */
int controller_classify(const unsigned char *word, unsigned long length);

#ifndef CONTROLLER_HEADER_ONLY

const char *const controller_symbols[CONTROLLER_SYMBOLS] = {"a", "b"};
const char *const controller_labels[CONTROLLER_LABELS] = {"yes"};

/* Each state's label, and its target for each symbol. States count from 1. */
static const struct {
    unsigned char label;
    unsigned short targets[CONTROLLER_SYMBOLS];
} controller_table[] = {
    {0, {1, 1}}, /* state 1 */
};

int controller_classify(const unsigned char *word, unsigned long length)
{
    int state = 1;
    for (unsigned long read = 0; read < length; read++) {
        const int symbol = word[read];
        if (symbol >= CONTROLLER_SYMBOLS) return -1;
        state = controller_table[state - 1].targets[symbol];
    }
    return controller_table[state - 1].label;
}

#endif
