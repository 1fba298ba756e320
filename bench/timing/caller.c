#include "bench/timing/caller.h"

#include "bench/support/gpu.h"
#include "bench/support/loaded.h"

static const char empty_kernel_ptx[] = ".version 7.0\n"
                                       ".target sm_75\n"
                                       ".address_size 64\n"
                                       ".visible .entry empty() { ret; }\n";

static int lda_of(const bench_shape *shape)
{
    return shape->op_a == GEMMUX_OP_N ? shape->m : shape->k;
}

static int ldb_of(const bench_shape *shape)
{
    return shape->op_b == GEMMUX_OP_N ? shape->k : shape->n;
}

static gemmux_operand operand_of(gemmux_type type, gemmux_op op, int ld)
{
    const bool by_columns = op == GEMMUX_OP_N;
    return (gemmux_operand){ type, .row_stride = by_columns ? 1 : ld, .col_stride = by_columns ? ld : 1 };
}

gemmux_problem bench_caller_problem(const bench_caller *caller, const bench_shape *shape)
{
    return (gemmux_problem){
        .struct_size = sizeof(gemmux_problem),
        .device = caller->device,
        .m = shape->m,
        .n = shape->n,
        .k = shape->k,
        .a = operand_of(shape->type, shape->op_a, lda_of(shape)),
        .b = operand_of(shape->type, shape->op_b, ldb_of(shape)),
        .d = operand_of(shape->type, GEMMUX_OP_N, shape->m),
    };
}

/* A plugin knows where to find its library, and opens it for its first plan. */
static bool load_vendor(const bench_caller *caller, const char *pattern)
{
    const gemmux_problem problem =
        bench_caller_problem(caller, &(bench_shape){ GEMMUX_F32, GEMMUX_OP_N, GEMMUX_OP_N, 16, 16, 16 });
    const gemmux_plan_options options = { sizeof options, .kernel = pattern };
    gemmux_plan *plan = NULL;
    const bool loaded = gemmux_plan_create_with(NULL, &problem, &options, &plan) == GEMMUX_OK;
    gemmux_plan_destroy(plan);
    return loaded;
}

static bool open_cublas(bench_caller *caller)
{
    int (*create)(void **handle) = NULL;
    int (*set_stream)(void *handle, void *stream) = NULL;

    if (!load_vendor(caller, "cublas/*") || !bench_find_loaded("libcublas.so", "cublasCreate_v2", &create) ||
        !bench_find_loaded("libcublas.so", "cublasSetStream_v2", &set_stream) ||
        !bench_find_loaded("libcublas.so", "cublasGemmEx", &caller->cublas_gemm))
        return true;
    return (create(&caller->cublas) == 0 && set_stream(caller->cublas, caller->stream) == 0) ||
           bench_fail("cuBLAS cannot make a handle");
}

static bool create_operands(bench_caller *caller)
{
    const gemmux_problem largest =
        bench_caller_problem(caller, &(bench_shape){ GEMMUX_F64, GEMMUX_OP_N, GEMMUX_OP_N, 2048, 2048, 2048 });
    bench_operands operands;

    bench_operands_describe(&operands, &largest, (gemmux_scalar){ 1, 0 }, (gemmux_scalar){ 0, 0 });
    bench_operands_place(&operands, NULL);
    if (!bench_buffer_create(&caller->memory, caller->device, operands.size))
        return false;
    caller->args = bench_operands_bind(&operands, NULL, caller->memory.data);
    caller->args.stream = caller->stream;
    return bench_memory_fill(caller->device, caller->memory.data, 0, operands.size, caller->stream);
}

bool bench_caller_open(bench_caller *caller, gemmux_device_kind device)
{
    *caller = (bench_caller){ .device = device };
    if (device == GEMMUX_DEVICE_CUDA &&
        !(bench_gpu_open() && bench_stream_create(&caller->stream) &&
          bench_function_load(empty_kernel_ptx, "empty", &caller->empty_kernel) && open_cublas(caller)))
        return false;
    if (device == GEMMUX_DEVICE_CPU && load_vendor(caller, "blas/*"))
        bench_find_loaded("libopenblas", "cblas_sgemm", &caller->cblas_sgemm);
    return create_operands(caller);
}

void bench_caller_close(bench_caller *caller)
{
    int (*destroy)(void *handle) = NULL;

    if (caller->cublas && bench_find_loaded("libcublas.so", "cublasDestroy_v2", &destroy))
        destroy(caller->cublas);
    bench_buffer_destroy(&caller->memory);
    bench_stream_destroy(caller->stream);
}

bool bench_caller_has(const bench_caller *caller, bench_way way)
{
    if (way == BENCH_BARE_LAUNCH)
        return caller->empty_kernel;
    return way != BENCH_VENDOR || caller->cublas || caller->cblas_sgemm;
}

static bool call_cublas(const bench_caller *caller, const bench_shape *shape)
{
    enum { COMPUTE_F32 = 68, COMPUTE_F64 = 70, DEFAULT_ALGORITHM = -1 };
    static const int cuda_types[] = { [GEMMUX_F32] = 0, [GEMMUX_F64] = 1, [GEMMUX_F16] = 2, [GEMMUX_BF16] = 14 };
    static const float narrow_one = 1;
    static const double wide_one = 1, zero = 0;
    const bool wide = shape->type == GEMMUX_F64;
    const int type = cuda_types[shape->type];

    const int status = caller->cublas_gemm(
        caller->cublas, shape->op_a - GEMMUX_OP_N, shape->op_b - GEMMUX_OP_N, shape->m, shape->n, shape->k,
        wide ? (const void *)&wide_one : &narrow_one, caller->args.a, type, lda_of(shape), caller->args.b, type,
        ldb_of(shape), &zero, caller->args.d, type, shape->m, wide ? COMPUTE_F64 : COMPUTE_F32, DEFAULT_ALGORITHM);
    return status == 0 || bench_fail("cublasGemmEx failed with status %d", status);
}

static bool run_plan(const bench_caller *caller, const bench_call *call)
{
    gemmux_args args = caller->args;

    args.workspace = call->workspace.data;
    args.workspace_size = call->workspace.size;
    return bench_ok(gemmux_plan_run(call->plan, &args));
}

bool bench_caller_call(const bench_caller *caller, bench_way way, const bench_call *call)
{
    const bench_shape *shape = &call->shape;
    if (way == BENCH_BARE_LAUNCH)
        return bench_function_launch(caller->empty_kernel, 1, 32, NULL, caller->stream);
    if (way == BENCH_ONE_SHOT)
        return bench_ok(gemmux_gemm(NULL, GEMMUX_COL_MAJOR, shape->op_a, shape->op_b, shape->type, shape->type,
                                    shape->m, shape->n, shape->k, 1, caller->args.a, lda_of(shape), caller->args.b,
                                    ldb_of(shape), 0, caller->args.d, shape->m, caller->stream));
    if (way == BENCH_PLAN)
        return run_plan(caller, call);
    if (caller->cublas)
        return call_cublas(caller, shape);
    caller->cblas_sgemm(GEMMUX_COL_MAJOR, shape->op_a, shape->op_b, shape->m, shape->n, shape->k, 1, caller->args.a,
                        lda_of(shape), caller->args.b, ldb_of(shape), 0, caller->args.d, shape->m);
    return true;
}

bool bench_caller_wait(const bench_caller *caller)
{
    return caller->device == GEMMUX_DEVICE_CPU || bench_stream_wait(caller->stream);
}
