#include "dispatcher/api/call_cache.h"

#include "core/base/error.h"
#include "core/base/integer.h"
#include "core/problem/problem.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* Two signatures that want the same slot take turns in it, which costs each a check and no more. */
enum { SLOTS = 64 };

typedef struct slot {
    bool filled;
    gemmux_signature signature;
    gemmux_meaning meaning;
} slot;

static _Thread_local slot *thread_slots;
static pthread_key_t thread_end;
static pthread_once_t thread_end_once = PTHREAD_ONCE_INIT;
static bool has_thread_end;

static gemmux_status check_type(const char *name, gemmux_type type)
{
    if (gemmux_type_size(type) == 0)
        return REFUSE("%s is %d, which is not a gemmux_type", name, type);
    if (gemmux_type_is_planar(type))
        return REFUSE("%s is %s, whose two planes only gemmux_matmul and plans can take", name, gemmux_type_name(type));
    return GEMMUX_OK;
}

static gemmux_status check_order_and_sizes(const gemmux_signature *call)
{
    static const char *const names[] = { "m", "n", "k", "batch" };
    const int64_t sizes[] = { call->m, call->n, call->k, call->batch };
    if (call->order != GEMMUX_ROW_MAJOR && call->order != GEMMUX_COL_MAJOR)
        return REFUSE("order is %d, which is not a gemmux_order", call->order);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        if (sizes[i] < 0)
            return REFUSE("%s is %" PRId64 ", but must not be negative", names[i], sizes[i]);
    return GEMMUX_OK;
}

/* The problem has its sizes and types. */
static gemmux_status describe_operand(const gemmux_signature *call, char name, const gemmux_matrix_signature *given,
                                      gemmux_problem *problem, int tensor)
{
    if (given->op < GEMMUX_OP_N || given->op > GEMMUX_OP_C)
        return REFUSE("op_%c is %d, which is not a gemmux_op", name, given->op);
    const bool by_columns = (call->order == GEMMUX_COL_MAJOR) == (given->op == GEMMUX_OP_N);
    const int64_t least = gemmux_max(by_columns ? gemmux_rows_of(problem, tensor) : gemmux_cols_of(problem, tensor), 1);
    if (given->ld < least)
        return REFUSE("ld%c is %" PRId64 ", but must be at least %" PRId64, name, given->ld, least);

    /* The pointers in an array may be on the device, where we cannot look at them. */
    gemmux_operand *operand = gemmux_operand_of(problem, tensor);
    const bool pointers = call->flags & GEMMUX_POINTER_ARRAY;
    operand->flags = call->flags | (given->op == GEMMUX_OP_C ? GEMMUX_CONJUGATE : 0);
    operand->align = pointers ? gemmux_type_size(gemmux_type_real(operand->type)) : given->align;
    operand->row_stride = by_columns ? 1 : given->ld;
    operand->col_stride = by_columns ? given->ld : 1;
    operand->batch_stride[0] = given->batch_stride;
    return GEMMUX_OK;
}

/* The levels below would find these too, but they know the output as d. */
static gemmux_status check_output(const gemmux_signature *call)
{
    const bool pointers = call->flags & GEMMUX_POINTER_ARRAY;
    const int32_t least = pointers ? (int32_t)sizeof(void *) : gemmux_type_size(gemmux_type_real(call->out));
    if (call->c.align < least)
        return REFUSE("c is aligned to %d bytes, but %s needs %d", call->c.align,
                      pointers ? "an array of pointers" : gemmux_type_name(call->out), least);
    if (call->batch > 1 && call->c.batch_stride == 0)
        return REFUSE("stride_c is 0, so the output overlaps itself");
    return GEMMUX_OK;
}

static gemmux_status describe(const gemmux_signature *call, gemmux_problem *problem)
{
    *problem = (gemmux_problem){ sizeof *problem,
                                 .beta = call->beta,
                                 .m = call->m,
                                 .n = call->n,
                                 .k = call->k,
                                 .batch = { call->batch },
                                 .a.type = call->in,
                                 .b.type = call->in,
                                 .d.type = call->out,
                                 .math = call->math,
                                 .flags = call->problem_flags };
    gemmux_status status = check_type("in", call->in);
    if (status == GEMMUX_OK)
        status = check_type("out", call->out);
    if (status == GEMMUX_OK)
        status = check_order_and_sizes(call);
    if (status == GEMMUX_OK)
        status = describe_operand(call, 'a', &call->a, problem, GEMMUX_A);
    if (status == GEMMUX_OK)
        status = describe_operand(call, 'b', &call->b, problem, GEMMUX_B);
    if (status == GEMMUX_OK)
        status = describe_operand(call, 'c', &call->c, problem, GEMMUX_D);
    if (call->batch == 0) /* which in a problem would stand for 1 */
        problem->m = 0;
    return status;
}

static gemmux_status work_out(const gemmux_signature *call, gemmux_meaning *meaning)
{
    gemmux_problem *problem = &meaning->problem;
    gemmux_status status = describe(call, problem);
    if (status != GEMMUX_OK || gemmux_problem_is_empty(problem))
        return status;
    status = check_output(call);
    if (status == GEMMUX_OK)
        status = gemmux_problem_check(problem);
    if (status != GEMMUX_OK)
        return status;
    if (call->alpha_is_zero)
        problem->k = 0;
    meaning->transposed = gemmux_problem_canonicalize(problem);
    return GEMMUX_OK;
}

static void release_slots(void *slots)
{
    free(slots);
    thread_slots = NULL;
}

static void watch_thread_ends(void)
{
    has_thread_end = pthread_key_create(&thread_end, release_slots) == 0;
}

static slot *create_slots(void)
{
    pthread_once(&thread_end_once, watch_thread_ends);
    thread_slots = calloc(SLOTS, sizeof *thread_slots);
    if (has_thread_end)
        pthread_setspecific(thread_end, thread_slots);
    return thread_slots;
}

/* Only the fields that tell usual calls apart. */
static size_t index_of(const gemmux_signature *call)
{
    const int64_t words[] = { call->m, call->n, call->k, call->batch,
                              call->a.op + 4 * (int64_t)call->b.op + 16 * (int64_t)call->beta +
                                  32 * (int64_t)call->in };
    return gemmux_hash(words, sizeof words / sizeof *words) % SLOTS;
}

gemmux_status gemmux_signature_resolve(const gemmux_signature *signature, gemmux_meaning **meaning)
{
    slot *slots = thread_slots ? thread_slots : create_slots();
    if (!slots)
        return gemmux_fail(GEMMUX_ERROR_MEMORY, "out of memory for a thread's first call");
    slot *held = &slots[index_of(signature)];
    *meaning = &held->meaning;
    if (held->filled && memcmp(&held->signature, signature, sizeof *signature) == 0)
        return GEMMUX_OK;
    const gemmux_status status = work_out(signature, &held->meaning);
    held->filled = status == GEMMUX_OK;
    held->signature = *signature;
    return status;
}
