/* Trees on a tape. A run ends with its tree. */

#include "tree.h"

INLINE int run(const void *program, int slots, Tape tape, int max_steps, uint64_t number) {
    Run now = {max_steps};
    visit(program, &tape, &now);
    return max_steps - now.left;
}
