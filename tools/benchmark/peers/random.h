/* Random numbers for the searches in C. */

#include <stdint.h>

enum { MILLION = 1000000 };

/* SplitMix64, brought into [0, bound) by a multiplication. */
static inline int drawn_below(uint64_t *state, int bound) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return (bits >> 32) * bound >> 32;
}
