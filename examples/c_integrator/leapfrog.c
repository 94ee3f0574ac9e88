/* Kick-drift-kick leapfrog for a body around a unit mass. The state is x, y, vx, vy. */
#include <math.h>

static void kick(double *state, double h) {
    double r = hypot(state[0], state[1]);
    state[2] -= h * state[0] / (r * r * r);
    state[3] -= h * state[1] / (r * r * r);
}

void leapfrog(double *state, double t_end, int n_steps) {
    double h = t_end / n_steps;
    for (int step = 0; step < n_steps; step++) {
        kick(state, h / 2);
        state[0] += h * state[2];
        state[1] += h * state[3];
        kick(state, h / 2);
    }
}
