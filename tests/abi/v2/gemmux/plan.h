/* Contexts, which hold rules and caches, and plans, which fix a choice of kernel once for many runs. */
#ifndef GEMMUX_PLAN_H
#define GEMMUX_PLAN_H

#include <gemmux/problem.h>

/* Threads may share a context. Wherever one is asked for, NULL is the default context. */
typedef struct gemmux_context gemmux_context;

/* A workspace limit that permits none; a limit of 0 stands for the default. */
#define GEMMUX_NO_WORKSPACE UINT64_C(1)

typedef struct gemmux_context_options {
    uint64_t struct_size;
    gemmux_device_kind device; /* GEMMUX_DEVICE_AUTO infers it from each call's pointers */
    int32_t threads;           /* of CPU kernels; 0 for the default */
    const char *config;        /* a file of rules, tried before those of GEMMUX_CONFIG */
    const char *kernel;        /* a pattern tried before all rules, in place of GEMMUX_KERNEL */
    uint64_t workspace_limit;  /* bytes, in place of GEMMUX_WORKSPACE_LIMIT */
    /* Both or neither: the source of the device workspace of one-shot calls. `allocate` returns memory aligned to
     * 256 bytes, or NULL. `release` is called only once no work uses the memory: for what a graph holds, possibly after
     * the context is gone. */
    void *(*allocate)(void *user, uint64_t size, void *stream);
    void (*release)(void *user, void *memory);
    void *user;
    gemmux_math math; /* of the BLAS-like calls, which have no such argument */
    int32_t offload;  /* nonzero lets a one-shot call on host memory run on a GPU, where that is faster */
    uint64_t flags;   /* GEMMUX_BATCH_INVARIANT: added to the flags of every call and plan */
    /* GPU kernels are planned for at most so many, which leaves room for the program's other kernels; 0 for all. */
    int64_t multiprocessors;
    /* In place of `allocate` and `release`: lends one call its device workspace, aligned to 256 bytes, or returns NULL.
     * The context keeps none of it. Once the call has returned, the lender may free the memory in the order of
     * `stream`, as cudaFreeAsync and PyTorch's allocator do. Not with `offload`. */
    void *(*lend)(void *user, uint64_t size, void *stream);
} gemmux_context_options;

/* `options` may be NULL. After any failure *ctx is NULL. */
GEMMUX_API gemmux_status gemmux_context_create(const gemmux_context_options *options, gemmux_context **ctx);

/* Does nothing for NULL. No other thread may be using the context. */
GEMMUX_API void gemmux_context_destroy(gemmux_context *ctx);

/* Replaces the rules of the context's `config` with those in `path`, or with none for NULL. Existing plans stay
 * valid. After a failure the rules in force stay. */
GEMMUX_API gemmux_status gemmux_context_load_config(gemmux_context *ctx, const char *path);

/* Waits for the work that uses the context's workspace, and frees all of it that no graph holds. */
GEMMUX_API gemmux_status gemmux_context_trim(gemmux_context *ctx);

/* Immutable. Threads may share a plan if each brings its own workspace. */
typedef struct gemmux_plan gemmux_plan;

/* Chooses a kernel for `problem` and prepares it in the current CUDA context, so that running the plan only enqueues
 * work. `problem` is copied, need not be canonical, and names its device unless the context does. Release the plan
 * before its context. Returns GEMMUX_ERROR_UNSUPPORTED if no rule finds a kernel. After any failure *plan is NULL. */
GEMMUX_API gemmux_status gemmux_plan_create(gemmux_context *ctx, const gemmux_problem *problem, gemmux_plan **plan);

/* The flags of a plan's options. They share no bit with those of a problem, so one in the wrong place is refused. */
enum {
    GEMMUX_PLAN_DIRECT = 1 << 8, /* the kernel must take the problem as it is, with no packing or loop around it */
    /* Under batch invariance `kernel` may have another summation order than the shipped rules' choice. It is then for
     * the caller to keep to one. */
    GEMMUX_PLAN_OWN_ORDER = 1 << 9,
};

typedef struct gemmux_plan_options {
    uint64_t struct_size;
    const char *kernel;       /* a pattern that replaces all rules: if nothing in it fits, there is no plan */
    const char *params;       /* for that kernel, such as "split_k=4,band=8" */
    uint64_t workspace_limit; /* bytes, in place of the context's */
    uint64_t flags;
} gemmux_plan_options;

GEMMUX_API gemmux_status gemmux_plan_create_with(gemmux_context *ctx, const gemmux_problem *problem,
                                                 const gemmux_plan_options *options, gemmux_plan **plan);

/* Does nothing for NULL. Work that is already enqueued or captured is unaffected. */
GEMMUX_API void gemmux_plan_destroy(gemmux_plan *plan);

/* The bytes of workspace that each run needs, in the memory of the plan's device. */
GEMMUX_API uint64_t gemmux_plan_workspace_size(const gemmux_plan *plan);

/* The kernels' own estimate of one run, all its steps included, in microseconds. */
GEMMUX_API double gemmux_plan_estimate(const gemmux_plan *plan);

/* The kernel that multiplies, as "plugin/kernel", and the rule that chose it. They live as long as the plan, and are ""
 * for an empty problem. */
GEMMUX_API const char *gemmux_plan_kernel(const gemmux_plan *plan);
GEMMUX_API const char *gemmux_plan_rule(const gemmux_plan *plan);

/* `args` are in the terms of the problem as it was given. Alpha and beta may be zero, but a plan made for
 * GEMMUX_BETA_ZERO refuses any other beta. It also refuses pointers less aligned than planned, an output that
 * overlaps an input, and too little workspace. */
GEMMUX_API gemmux_status gemmux_plan_run(const gemmux_plan *plan, const gemmux_args *args);

#endif
