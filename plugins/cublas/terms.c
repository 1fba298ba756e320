#include "plugins/cublas/terms.h"

#include <limits.h>
#include <math.h>

/* What NVIDIA recommends for Hopper. */
enum { WORKSPACE_SIZE = 32 << 20, WORKSPACE_UNIT = 256 };

cudaDataType gemmux_cublas_type(gemmux_type type)
{
    static const cudaDataType types[] = {
        [GEMMUX_F16] = CUDA_R_16F,        [GEMMUX_BF16] = CUDA_R_16BF,      [GEMMUX_F32] = CUDA_R_32F,
        [GEMMUX_F64] = CUDA_R_64F,        [GEMMUX_E4M3] = CUDA_R_8F_E4M3,   [GEMMUX_E5M2] = CUDA_R_8F_E5M2,
        [GEMMUX_I8] = CUDA_R_8I,          [GEMMUX_I32] = CUDA_R_32I,        [GEMMUX_C32] = CUDA_C_32F,
        [GEMMUX_C64] = CUDA_C_64F,        [GEMMUX_PLANAR_F16] = CUDA_C_16F, [GEMMUX_PLANAR_BF16] = CUDA_C_16BF,
        [GEMMUX_PLANAR_F32] = CUDA_C_32F, [GEMMUX_PLANAR_F64] = CUDA_C_64F,
    };
    return types[type];
}

cublasComputeType_t gemmux_cublas_compute_type(const gemmux_problem *problem)
{
    const gemmux_type scalar = gemmux_type_real(gemmux_scalar_type(problem));

    if (scalar != GEMMUX_F32)
        return scalar == GEMMUX_I32 ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_64F;
    const bool tf32 = problem->math == GEMMUX_MATH_TF32 && gemmux_type_real(problem->a.type) == GEMMUX_F32;
    return tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

cublasOperation_t gemmux_cublas_operation(const gemmux_operand *operand)
{
    if (!gemmux_operand_is_transposed(operand))
        return CUBLAS_OP_N;
    return operand->flags & GEMMUX_CONJUGATE ? CUBLAS_OP_C : CUBLAS_OP_T;
}

gemmux_cublas_scalar gemmux_cublas_scalar_of(const gemmux_problem *problem, gemmux_scalar value)
{
    switch (gemmux_type_real(gemmux_scalar_type(problem))) {
    case GEMMUX_I32:
        return (gemmux_cublas_scalar){ .i32 = (int32_t)value.real };
    case GEMMUX_F32:
        return (gemmux_cublas_scalar){ .f32 = { (float)value.real, (float)value.imag } };
    default:
        return (gemmux_cublas_scalar){ .f64 = { value.real, value.imag } };
    }
}

uint64_t gemmux_cublas_workspace_size(const gemmux_query *query)
{
    const uint64_t size = query->workspace_limit < WORKSPACE_SIZE ? query->workspace_limit : WORKSPACE_SIZE;
    return size / WORKSPACE_UNIT * WORKSPACE_UNIT;
}

static bool multiplies(gemmux_type in, gemmux_type out)
{
    const gemmux_type part = gemmux_type_real(in);

    if (part == GEMMUX_E4M3 || part == GEMMUX_E5M2)
        return out == GEMMUX_F16 || out == GEMMUX_BF16 || out == GEMMUX_F32;
    if (part == GEMMUX_I8 || part == GEMMUX_I32)
        return in == GEMMUX_I8 && out == GEMMUX_I32;
    const gemmux_type widened = gemmux_type_is_planar(in) ? GEMMUX_PLANAR_F32 : GEMMUX_F32;
    return out == in || (gemmux_type_size(part) == 2 && out == widened);
}

/* Only a guess: arithmetic at a typical share of the units' peak, or else the memory's speed. */
static double estimate(const gemmux_problem *problem, const gemmux_device *device)
{
    const double m = (double)problem->m, n = (double)problem->n, k = (double)problem->k;
    const double parts = gemmux_type_is_complex(problem->a.type) ? 2 : 1;
    const double in_size = gemmux_type_size(gemmux_type_real(problem->a.type));
    const double out_size = gemmux_type_size(gemmux_type_real(problem->d.type));
    const double flops_per_cycle = in_size <= 2 || problem->math == GEMMUX_MATH_TF32 ? 5600 / in_size : 200;
    const double arithmetic =
        2 * m * n * k * parts * parts / (flops_per_cycle * device->processors * device->clock_ghz);
    const double traffic = ((m + n) * k * in_size + m * n * out_size) * parts / device->memory_gb_per_s;

    return 3 + 1e-3 * (double)problem->batch[0] * fmax(arithmetic, traffic);
}

const char *gemmux_cublas_offer(const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem *problem = query->problem;
    const int64_t sizes = problem->m | problem->n | problem->k | problem->batch[0] | gemmux_operand_ld(&problem->a) |
                          gemmux_operand_ld(&problem->b) | gemmux_operand_ld(&problem->d);

    if (!multiplies(problem->a.type, problem->d.type))
        return "cuBLAS does not multiply these types";
    if (sizes > INT_MAX)
        return "a size or a leading dimension is past 2^31 - 1";
    if (problem->a.type == GEMMUX_I8 &&
        (gemmux_operand_align(&problem->a) < 4 || gemmux_operand_align(&problem->b) < 4))
        return "cuBLAS needs i8 operands aligned to 4 bytes";
    offer->microseconds = estimate(problem, query->device);
    offer->workspace_size = gemmux_cublas_workspace_size(query);
    return NULL;
}

static bool is_conjugated_only(const gemmux_operand *operand)
{
    return (operand->flags & GEMMUX_CONJUGATE) && !gemmux_operand_is_transposed(operand);
}

const char *gemmux_cublas_check_conjugates(const gemmux_problem *problem)
{
    if (is_conjugated_only(&problem->a) || is_conjugated_only(&problem->b) || is_conjugated_only(&problem->d))
        return "cuBLAS conjugates only what it transposes";
    return NULL;
}
