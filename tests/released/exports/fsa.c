/* Exported by jaxevo from this program:
 *
 *   fsa
 *   state 1
 *     R1 == 1 -> 1 left
 *
 * Call controller_init once, then controller_next for each action, until it returns CONTROLLER_DONE.
 * For the declarations alone, define CONTROLLER_HEADER_ONLY before including this file.
 */

enum { CONTROLLER_REGISTERS = 1, CONTROLLER_ACTIONS = 3 };

typedef enum {
    CONTROLLER_NOP,
    CONTROLLER_DONE,
    CONTROLLER_LEFT
} controller_action;

typedef struct {
    int state; /* Counts from 1; 0 once the run has ended. */
    unsigned long steps; /* So far, as max_steps counts them. */
} controller_state;

extern const char *const controller_action_names[CONTROLLER_ACTIONS];

void controller_init(controller_state *c);

/* r[0] is R1, r[1] is R2, and so on. */
controller_action controller_next(controller_state *c, const int *r);

#ifndef CONTROLLER_HEADER_ONLY

const char *const controller_action_names[CONTROLLER_ACTIONS] = {
    "nop",
    "done",
    "left"
};

void controller_init(controller_state *c)
{
    *c = (controller_state){.state = 1};
}

static controller_action controller_go(controller_state *c, int state, controller_action action)
{
    c->state = state;
    c->steps++;
    return action;
}

controller_action controller_next(controller_state *c, const int *r)
{
    switch (c->state) {
    case 1:
        if (r[0] == 1) return controller_go(c, 1, CONTROLLER_LEFT);
        break;
    }
    c->state = 0; /* No transition holds. */
    return CONTROLLER_DONE;
}

#endif
