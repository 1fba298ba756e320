#include "dispatcher/dropin/serve/memo.h"

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/problem/args.h"
#include "core/problem/problem.h"
#include "dispatcher/dropin/serve/settings.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { SETS = 64, WAYS = 4 };

/* What the addresses and scalars add to a problem. */
typedef struct circumstances {
    int32_t align[GEMMUX_OPERANDS];
    gemmux_device_kind device;
    gemmux_beta_kind beta;
    int32_t alpha_is_zero;
} circumstances;

typedef struct entry {
    gemmux_dropin_problem problem;
    circumstances met;
    gemmux_memo memo;
} entry;

/* The oldest entry makes room. An empty one matches nothing, since no call has its m of 0. */
typedef struct set {
    uint64_t hash[WAYS];
    unsigned oldest;
    entry way[WAYS];
} set;

static _Thread_local set *thread_sets;
static pthread_key_t thread_end;
static pthread_once_t thread_end_once = PTHREAD_ONCE_INIT;
static bool has_thread_end;

static void release_sets(void *sets)
{
    free(sets);
    thread_sets = NULL;
}

static void watch_thread_ends(void)
{
    has_thread_end = pthread_key_create(&thread_end, release_sets) == 0;
}

static set *create_sets(void)
{
    pthread_once(&thread_end_once, watch_thread_ends);
    thread_sets = calloc(SETS, sizeof *thread_sets);
    if (has_thread_end)
        pthread_setspecific(thread_end, thread_sets);
    return thread_sets;
}

/* The pointers in an array may be on the device, where we cannot look at them. */
static int32_t align_of(const gemmux_dropin_matrix *matrix, const void *address)
{
    if (matrix->flags & GEMMUX_POINTER_ARRAY)
        return gemmux_type_size(gemmux_type_real(matrix->type));
    return matrix->type != GEMMUX_NO_TYPE ? gemmux_alignment((uintptr_t)address, GEMMUX_MAX_ALIGN) : 0;
}

static circumstances circumstances_of(const gemmux_dropin_call *call)
{
    const gemmux_dropin_problem *problem = &call->problem;
    const gemmux_args *args = &call->args;
    return (circumstances){
        .align = { align_of(&problem->a, args->a), align_of(&problem->b, args->b), align_of(&problem->c, args->c),
                   align_of(&problem->d, args->d) },
        .device = call->device,
        .beta = args->device_beta ? GEMMUX_BETA_ON_DEVICE : gemmux_beta_kind_of(args->beta),
        .alpha_is_zero = !args->device_beta && gemmux_scalar_is(args->alpha, 0),
    };
}

/* Only the fields that tell usual calls apart. */
static uint64_t hash_of(const gemmux_dropin_problem *problem, const circumstances *met)
{
    const int64_t words[] = {
        problem->m,
        problem->n,
        problem->k,
        problem->batch,
        problem->a.row_stride + 3 * problem->a.col_stride,
        problem->b.row_stride + 3 * problem->b.col_stride,
        problem->d.col_stride,
        met->align[GEMMUX_A] | met->align[GEMMUX_B] << 5 | met->align[GEMMUX_D] << 10 | met->beta << 15 |
            problem->a.type << 17 | problem->bias.type << 22,
    };
    return gemmux_hash(words, sizeof words / sizeof *words);
}

static gemmux_operand operand_of(const gemmux_dropin_matrix *matrix, int32_t align)
{
    return (gemmux_operand){ .type = matrix->type,
                             .flags = matrix->flags,
                             .align = align,
                             .row_stride = matrix->row_stride,
                             .col_stride = matrix->col_stride,
                             .batch_stride = { matrix->batch_stride } };
}

static gemmux_vector vector_of(const gemmux_dropin_vector *vector)
{
    return (gemmux_vector){ vector->type, vector->axis, { vector->batch_stride } };
}

static gemmux_status work_out(const gemmux_dropin_problem *problem, const circumstances *met, gemmux_memo *memo)
{
    const gemmux_dropin_settings *settings = gemmux_dropin_settings_get();
    *memo = (gemmux_memo){ .problem = {
                               .struct_size = sizeof(gemmux_problem),
                               .device = met->device,
                               .math = problem->math != GEMMUX_MATH_DEFAULT ? problem->math : settings->math,
                               .beta = met->beta,
                               .activation = problem->activation,
                               .m = problem->m,
                               .n = problem->n,
                               .k = problem->k,
                               .batch = { problem->batch },
                               .a = operand_of(&problem->a, met->align[GEMMUX_A]),
                               .b = operand_of(&problem->b, met->align[GEMMUX_B]),
                               .c = operand_of(&problem->c, met->align[GEMMUX_C]),
                               .d = operand_of(&problem->d, met->align[GEMMUX_D]),
                               .bias = vector_of(&problem->bias),
                               .scale_a = vector_of(&problem->scale_a),
                               .scale_b = vector_of(&problem->scale_b),
                               .flags = settings->flags,
                           } };
    const gemmux_status status = gemmux_problem_check(&memo->problem);
    if (status != GEMMUX_OK)
        return status;
    if (met->alpha_is_zero)
        memo->problem.k = 0;
    memo->transposed = gemmux_problem_canonicalize(&memo->problem);
    return GEMMUX_OK;
}

gemmux_status gemmux_memo_find(const gemmux_dropin_call *call, gemmux_memo **memo)
{
    set *sets = thread_sets ? thread_sets : create_sets();
    if (!sets)
        return gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for a thread's first call");
    const circumstances met = circumstances_of(call);
    const uint64_t hash = hash_of(&call->problem, &met);
    set *ways = &sets[hash % SETS];
    for (int i = 0; i < WAYS; i++) {
        entry *held = &ways->way[i];
        *memo = &held->memo;
        if (ways->hash[i] == hash && memcmp(&held->problem, &call->problem, sizeof held->problem) == 0 &&
            memcmp(&held->met, &met, sizeof met) == 0)
            return GEMMUX_OK;
    }
    const unsigned way = ways->oldest++ % WAYS;
    entry *added = &ways->way[way];
    const gemmux_status status = work_out(&call->problem, &met, &added->memo);
    ways->hash[way] = hash;
    added->problem = status == GEMMUX_OK ? call->problem : (gemmux_dropin_problem){ 0 };
    added->met = met;
    *memo = &added->memo;
    return status;
}
