/* The plugin ABI. A plugin is a shared object that exports gemmux_plugin_v1, and does not link libgemmux. */
#ifndef GEMMUX_PLUGIN_H
#define GEMMUX_PLUGIN_H

#include <gemmux/problem.h>

/* A device as far as `supports` may know it. It can be made up: `gemmux explain --sm 90` needs no GPU. */
typedef struct gemmux_device {
    uint64_t struct_size;
    gemmux_device_kind kind;
    int32_t sm;           /* 90 for compute capability 9.0; 0 on the CPU */
    int32_t processors;   /* a GPU's multiprocessors; the threads that a CPU kernel may use */
    int32_t shared_bytes; /* the most shared memory that a block can have */
    int64_t l2_bytes;
    double clock_ghz;
    double memory_gb_per_s;
    char name[128];
} gemmux_device;

/* A kernel's knob, which a rule's `params` can set by name. 0 always leaves the choice to the kernel. */
typedef struct gemmux_param {
    uint64_t struct_size;
    const char *name;
    const char *summary;
    const int64_t *values; /* those worth testing and racing; a 0 ends the list */
} gemmux_param;

#define GEMMUX_MAX_PARAMS 8

/* What `supports` and `prepare` are asked. It lives only as long as the call. */
typedef struct gemmux_query {
    uint64_t struct_size;
    const gemmux_problem *problem; /* canonical */
    const gemmux_device *device;
    uint64_t workspace_limit;          /* an offer that needs more is passed over */
    int64_t params[GEMMUX_MAX_PARAMS]; /* in the order of the kernel's own list */
    /* A hint, unless it is 0: an estimate this long or longer loses. A kernel that finds it cannot get below may stop
     * searching, and offer any such time. It is asked again without the hint before it is prepared. */
    double microseconds_to_beat;
} gemmux_query;

/* A kernel's terms for a problem. Core zeroes it first. */
typedef struct gemmux_offer {
    uint64_t struct_size;
    double microseconds; /* the estimated time of one run, its launches included */
    uint64_t workspace_size;
    /* Read only under GEMMUX_FEATURE_BATCH_INVARIANT, where 0 is a refusal. It stands for all the arithmetic from a row
     * of A and a column of B to an element of D, the epilogue's included. Offers with the same value, for the same
     * device, k, types, math and epilogue, give that element the same bits, whatever m, n, the batch, the element's
     * place, the layouts, the params and the workspace limit are; for real types, in the transposed problem too. */
    uint64_t summation_order;
} gemmux_offer;

/* A summation order is a name of up to 8 letters, digits and '_', which `gemmux explain` shows. */
GEMMUX_INLINE uint64_t gemmux_summation_order(const char *name)
{
    uint64_t order = 0;
    for (int i = 0; i < 8 && name[i] != '\0'; i++)
        order |= (uint64_t)(unsigned char)name[i] << 8 * i;
    return order;
}

typedef int32_t gemmux_operation;
enum {
    GEMMUX_OPERATION_GEMM = 0,
    /* D = A, both m x n, of the same real type, possibly one planar and the other interleaved. Of the problem only
     * `m`, `n`, `batch`, `a`, `d` and `fill` count. Canonical as a GEMM's is, and with no GEMMUX_FEATURE_EMPTY_K. */
    GEMMUX_OPERATION_COPY = 1,
    /* D = scale_a * (A - zero_point_a) * block_scale_a, element by element and in f32. A and D are m x n, and k is n.
     * Only those tensors and the batch count, and D may be row-major, under GEMMUX_FEATURE_ANY_STRIDES. */
    GEMMUX_OPERATION_DEQUANTIZE = 2,
    /* The reverse, on the same problem: reads D and scale_a, and writes A, block_scale_a and zero_point_a, as
     * gemmux_quantize describes. */
    GEMMUX_OPERATION_QUANTIZE = 3,
    /* Overwrites D, which is m x n, with the X for which A X = alpha * D, or under GEMMUX_SOLVE_RIGHT X A = alpha * D.
     * A is k x k, with k equal to m or to n, and only its triangle `fill` is read. Of the problem only the sizes,
     * `batch`, `a`, `d`, `fill` and `solve_flags` count. Its features are those that a copy from A to D would have. */
    GEMMUX_OPERATION_SOLVE = 4,
    /* D = alpha * A B + beta * D, or under GEMMUX_SOLVE_RIGHT alpha * B A + beta * D, with A as in a solve. B is m x n,
     * and may be D itself. `b` and `beta` count too, and add their features. */
    GEMMUX_OPERATION_TRIANGLE_PRODUCT = 5,
};

/* Further `solve_flags`, for a GEMMUX_OPERATION_TRIANGLE_PRODUCT. Without them A's other triangle is zero. */
enum {
    GEMMUX_TRIANGLE_MIRRORED = 1 << 2,  /* A is symmetric */
    GEMMUX_TRIANGLE_HERMITIAN = 1 << 3, /* with that: Hermitian, and its diagonal's imaginary parts are not read */
};

enum {
    GEMMUX_KERNEL_VENDOR = 1 << 0, /* wraps another library: a baseline, which a pattern must name by its plugin */
};

typedef struct gemmux_input {
    const char *name;
    gemmux_input_kind kind;
    int32_t reserved;
} gemmux_input;

/* What a user's epilogue takes and computes, by which the library checks its data and `gemmux check` its kernels. */
typedef struct gemmux_epilogue_function {
    uint64_t struct_size;
    const gemmux_input *inputs; /* up to GEMMUX_MAX_INPUTS; one without a name ends the list */
    /* An element of D, worked out on the host in f32 or f64. `x` is what an activation would get, and `inputs` has
     * the value of each at that element. */
    double (*evaluate)(gemmux_type precision, double x, int64_t row, int64_t column, const double *inputs);
} gemmux_epilogue_function;

typedef struct gemmux_kernel gemmux_kernel;
struct gemmux_kernel {
    uint64_t struct_size;
    const char *name; /* letters, digits and '_'; users know it as "plugin/name" */
    const char *summary;
    gemmux_device_kind device;
    gemmux_operation operation;
    uint64_t features; /* the GEMMUX_FEATURE bits that it implements; those unknown at its struct_size are ignored */
    uint32_t flags;
    int32_t tile_m, tile_n, tile_k;    /* conformance tests sizes around these; 0 if there is no such edge */
    const gemmux_param *const *params; /* optional; a NULL ends the list */
    const void *data;                  /* the plugin's own, so that kernels can share their functions */
    uint64_t state_size;               /* core keeps so many bytes for each plan, zeroed and aligned to 128 */

    /* Fills in the offer and returns NULL, which is binding, or returns why not, in a string that is never freed.
     * Pure and quick, and calls neither CUDA nor gemmux. */
    const char *(*supports)(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer);

    /* Optional. Does once whatever can be done ahead, in the CUDA context in which the plan will run.
     * `query` is one that `supports` has accepted. Another stream may be capturing meanwhile. */
    gemmux_status (*prepare)(const gemmux_kernel *self, const gemmux_query *query, void *state);

    /* A CUDA kernel enqueues its work on args->stream, and neither allocates, synchronises nor prints; a CPU kernel
     * returns finished. Threads share `state`. Alpha is nonzero if k is, and beta as problem->beta says, unless they
     * lie on the device. Nothing but D's elements and the workspace may be written, and equal calls give equal bits.
     * A launch that may start early touches no memory before `griddepcontrol.wait`. */
    gemmux_status (*run)(const gemmux_kernel *self, const gemmux_problem *problem, const void *state,
                         const gemmux_args *args);

    /* Optional. Undoes a `prepare` that succeeded. */
    void (*release)(const gemmux_kernel *self, void *state);

    /* Under GEMMUX_FEATURE_USER_EPILOGUE, the name of the one that it applies, and its function; else NULL. Such a
     * kernel is shown only the problems that ask for it, and whole in m and n. */
    const char *epilogue;
    const gemmux_epilogue_function *epilogue_function;
};

/* A plugin's name is its file's, less ".so". */
typedef struct gemmux_plugin {
    uint64_t struct_size;
    const char *summary;
    const gemmux_kernel *const *kernels; /* a NULL ends the list */
} gemmux_plugin;

/* What core offers to plugins. It lives as long as the process. */
typedef struct gemmux_host {
    uint64_t struct_size;
    /* Words this thread's gemmux_last_error, and returns `status`. */
    gemmux_status (*fail)(gemmux_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));
    /* Prints a line on stderr if GEMMUX_LOG is set. */
    void (*log)(const char *format, ...) __attribute__((format(printf, 1, 2)));
} gemmux_host;

typedef const gemmux_plugin *gemmux_plugin_entry(const gemmux_host *host);

/* The entry, called once. It makes no CUDA call. To decline, call host->fail with the reason and return NULL. */
GEMMUX_API const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *host);

#endif
