/* Straightforward interpreters of automata in the arena and on the floor: first matching transition, early exit.
   A sensor is read only when a condition asks for it, and at most once a step. */

#include <math.h>
#include <stdint.h>

enum { NOP, DONE, FD, BK, LONGFD, LONGBK, LT, RT, STOP_ON, STOP_OFF };
enum { ALWAYS = -1, UNREAD = -1 };

typedef struct {
    int16_t reg;    /* From 0, or ALWAYS. */
    int16_t values; /* Bit v is set if the condition holds where the register is v. */
    int16_t target;
    int16_t action;
} Transition;

typedef struct {
    double width, height, turn, short_move, long_move, target_x, target_y, radius, tolerance, penalty;
} Plan;

typedef struct {
    const Plan *plan;
    const double *shapes; /* Ponds as x, y, radius; or black rectangles as x0, y0, x1, y1. */
    int count;
} World;

typedef struct {
    double x, y, heading, dx, dy;
    int hits, stop, free;
} Robot;

static double clamp(double value, double low, double high) { return value < low ? low : value > high ? high : value; }

static double length_of(const Plan *plan, int action) {
    double length = action <= BK ? plan->short_move : plan->long_move;
    return action == FD || action == LONGFD ? length : -length;
}

static double distance(const Plan *plan, const Robot *robot) {
    double x = plan->target_x - robot->x, y = plan->target_y - robot->y;
    return sqrt(x * x + y * y);
}

static void face(Robot *robot, double heading) {
    robot->heading = heading < 0 ? heading + 360 : heading >= 360 ? heading - 360 : heading;
    robot->dx = sin(robot->heading * (M_PI / 180));
    robot->dy = cos(robot->heading * (M_PI / 180));
}

/* Whether a move would hit a pond, and where it would end. */
static int would_hit(const World *world, const Robot *robot, double length, double *x, double *y) {
    *x = clamp(robot->x + length * robot->dx, 0, world->plan->width);
    *y = clamp(robot->y + length * robot->dy, 0, world->plan->height);
    double dx = *x - robot->x, dy = *y - robot->y, squared = dx * dx + dy * dy, inverse = squared ? 1 / squared : 0;
    for (const double *pond = world->shapes; pond < world->shapes + 3 * world->count; pond += 3) {
        double px = pond[0] - robot->x, py = pond[1] - robot->y, share = clamp((px * dx + py * dy) * inverse, 0, 1);
        px -= share * dx, py -= share * dy;
        if (px * px + py * py < pond[2] * pond[2]) return 1;
    }
    return 0;
}

static int arena_sense(const World *world, const Robot *robot, int reg, double view) {
    const Plan *plan = world->plan;
    double x, y;
    if (reg < 2) return would_hit(world, robot, reg ? plan->long_move : plan->short_move, &x, &y);
    double ahead = robot->dx * (plan->target_x - robot->x) + robot->dy * (plan->target_y - robot->y);
    return ahead >= distance(plan, robot) * view - 0.001;
}

static void arena_act(const World *world, Robot *robot, int action) {
    if (action >= LT) {
        face(robot, robot->heading + (action == RT ? world->plan->turn : -world->plan->turn));
    } else {
        double x, y;
        robot->hits += would_hit(world, robot, length_of(world->plan, action), &x, &y);
        robot->x = x, robot->y = y;
    }
}

static void floor_move(const World *world, Robot *robot, double length) {
    const Plan *plan = world->plan;
    double dx = length > 0 ? robot->dx : -robot->dx, dy = length > 0 ? robot->dy : -robot->dy;
    double x = robot->x + plan->radius * dx, y = robot->y + plan->radius * dy;
    double wall = dx > 0 ? plan->width - x : dx < 0 ? x : dy > 0 ? plan->height - y : y;
    double way = wall < fabs(length) ? wall : fabs(length);
    robot->free = 1;
    for (int i = 0; robot->stop && i < world->count; i++) {
        const double *box = world->shapes + 4 * i, *low = box + (dx == 0), *high = low + 2;
        if (dx == 0 ? x < box[0] || x > box[2] : y < box[1] || y > box[3]) continue;
        double at = dx == 0 ? y : x;
        double near = dx + dy > 0 ? *low - at : at - *high, far = dx + dy > 0 ? *high - at : at - *low;
        if (far >= 0 && near <= way) way = near > 0 ? near : 0, robot->free = 0;
    }
    robot->hits += robot->free && wall < fabs(length);
    robot->x += way * dx, robot->y += way * dy;
}

static void floor_act(const World *world, Robot *robot, int action) {
    if (action >= STOP_ON) {
        robot->stop = action == STOP_ON;
    } else if (action >= LT) {
        double sign = action == RT ? 1 : -1, dx = robot->dx;
        robot->dx = sign * robot->dy, robot->dy = -sign * dx;
    } else {
        floor_move(world, robot, length_of(world->plan, action));
    }
}

/* Drive the robot, and return the steps taken. `on_floor` is a constant, so each world gets a loop of its own. */
static inline __attribute__((always_inline)) int run(const Transition *transitions, const int32_t *counts, int slots,
                                                     const World *world, Robot *robot, double view, int max_steps,
                                                     const int on_floor) {
    int state = 0, steps = 0;
    while (steps < max_steps) {
        const Transition *next = transitions + state * slots, *end = next + counts[state];
        int registers[3] = {UNREAD, UNREAD, UNREAD};
        for (; next < end && next->reg != ALWAYS; next++) {
            if (!on_floor && registers[next->reg] == UNREAD)
                registers[next->reg] = arena_sense(world, robot, next->reg, view);
            if (next->values >> (on_floor ? robot->free : registers[next->reg]) & 1) break;
        }
        if (next == end) break;
        steps++;
        state = next->target;
        if (next->action == DONE) break;
        if (next->action != NOP) on_floor ? floor_act(world, robot, next->action) : arena_act(world, robot, next->action);
    }
    return steps;
}

/* Every program from every start. robots.py gives the shapes; `errors` and `steps` are [programs, cases]. */
void evaluate(const Transition *transitions, const int32_t *counts, const Plan *plan, const double *shapes,
              const double *starts, int programs, int states, int slots, int count, int cases, int on_floor,
              int max_steps, int threads, float *errors, int32_t *steps) {
    const World world = {plan, shapes, count};
    const double view = cos(plan->turn / 2 * (M_PI / 180));
    Robot placed[cases];
    for (int c = 0; c < cases; c++) {
        placed[c] = (Robot){.x = starts[3 * c], .y = starts[3 * c + 1], .free = 1};
        face(&placed[c], starts[3 * c + 2]);
        if (on_floor) placed[c].dx = round(placed[c].dx), placed[c].dy = round(placed[c].dy);
    }
#pragma omp parallel for schedule(dynamic, 8) num_threads(threads)
    for (long p = 0; p < programs; p++) {
        const Transition *own = transitions + p * states * slots;
        for (long c = 0; c < cases; c++) {
            Robot robot = placed[c];
            steps[p * cases + c] = on_floor ? run(own, counts + p * states, slots, &world, &robot, view, max_steps, 1)
                                            : run(own, counts + p * states, slots, &world, &robot, view, max_steps, 0);
            errors[p * cases + c] = plan->penalty * robot.hits + clamp(distance(plan, &robot) - plan->tolerance, 0, INFINITY);
        }
    }
}
