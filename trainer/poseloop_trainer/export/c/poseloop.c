/* Written by poseloop $version. Export it again; do not edit it.
 *
 * In order: the primitives, the rig's table, the kernel, and the functions of poseloop.h. The kernel is translated
 * from poseloop/kernel/, where its comments are. Each line ends with the file and line that it came from.
 */
#include "poseloop.h"

#if POSELOOP_BUNDLE_ID != $bundle_id
#error "poseloop.h and poseloop.c come from different bundles: export both again"
#endif

$primitives
/* kernel/layout.py says what stands where. Each row starts with its index. */
static const real model[] = {
#ifdef POSELOOP_FLOAT
$single_model
#else
$double_model
#endif
};

$kernel
#ifdef POSELOOP_LINKED
const char POSELOOP_PRECISION = 0;
#endif

INLINED int answer(poseloop_tracker *tracker, int tracked, const real *q, poseloop_result *result) {
    unsigned char status = POSELOOP_NO_DATA, iterations = 0;
    real notes[4];
    Answers answers;
    answers.pose = result->pose;
    answers.status = &status;
    answers.iterations = &iterations;
    answers.residual = &result->residual;
    answers.error_bound = &result->error_bound;
    answers.notes = notes;
    answers.with_notes = $with_notes;
    notes[$disagreement] = notes[$stage_yaw] = 0;
    if (tracked) rows_track_rows(tracker->state, q, 0, 1, &answers);
    else rows_solve_rows(q, 0, 1, &answers);
    result->disagreement = notes[$disagreement];
    result->stage_yaw = notes[$stage_yaw];
    result->iterations = iterations;
    return result->status = status;
}

POSELOOP_API int(poseloop_solve)(const poseloop_real q[POSELOOP_ACTUATORS], poseloop_result *result) {
    return answer(0, 0, q, result);
}

POSELOOP_API int(poseloop_track)(
    poseloop_tracker *tracker, const poseloop_real q[POSELOOP_ACTUATORS], poseloop_result *result) {
    return answer(tracker, 1, q, result);
}

/* The bundle's test vectors, then bad input. An axis may miss by `slack` error bounds, and by no more than MOST. */
#define MOST $most
static const real lever[6] = {$levers};
static const struct {
    real q[POSELOOP_ACTUATORS], pose[6], slack;
    int status;
} vectors[] = {
$vectors
};

static int is_right(unsigned row, const poseloop_result *result) {
    if (result->status != vectors[row].status) return 0;
    for (int axis = 0; axis < 6 && result->status == POSELOOP_OK; axis++) {
        real miss = num_absolute(result->pose[axis] - vectors[row].pose[axis]) * lever[axis];
        if (!(miss <= vectors[row].slack * result->error_bound && miss <= MOST)) return 0;
    }
    return 1;
}

POSELOOP_API int poseloop_self_test(void) {
    poseloop_tracker tracker;
    poseloop_result result;
    for (unsigned row = 0; row < sizeof vectors / sizeof *vectors; row++) {
        volatile real *state = tracker.state; /* or a compiler may call memset */
        ROLLED for (unsigned i = 0; i < sizeof tracker.state / sizeof *state; i++) state[i] = 0;
        /* Cold, as a tracker's first sample, and then twice from its prediction. */
        ROLLED for (int round = 0; round < 4; round++) {
            if (round) poseloop_track(&tracker, vectors[row].q, &result);
            else poseloop_solve(vectors[row].q, &result);
            if (!is_right(row, &result)) return 0;
        }
    }
    return POSELOOP_OK;
}
