#include "plugins/tensorop_sm90/lean/table.cuh"

#include "plugins/tensorop_sm90/lean/plan.cuh"

namespace hopper::lean
{
namespace
{

constexpr uint64_t FEATURES = GEMMUX_FEATURE_TYPE(GEMMUX_F16) | GEMMUX_FEATURE_TYPE(GEMMUX_BF16) |
                              GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_TYPE(GEMMUX_E4M3) |
                              GEMMUX_FEATURE_TYPE(GEMMUX_I8) | GEMMUX_FEATURE_TYPE(GEMMUX_I32) | GEMMUX_FEATURE_BETA |
                              GEMMUX_FEATURE_SEPARATE_C | GEMMUX_FEATURE_BATCH | GEMMUX_FEATURE_BIAS |
                              GEMMUX_FEATURE_SCALES | GEMMUX_FEATURE_RELU | GEMMUX_FEATURE_GELU_TANH |
                              GEMMUX_FEATURE_GELU_ERF | GEMMUX_FEATURE_SILU;

const char *refuses_types(const gemmux_problem &problem)
{
    const gemmux_type in = problem.a.type, out = problem.d.type, bias = problem.bias.type;
    if (in == GEMMUX_F32 && problem.math != GEMMUX_MATH_TF32)
        return "f32 needs the math mode tf32";
    if (in == GEMMUX_I8 || in == GEMMUX_I32 || out == GEMMUX_I8 || out == GEMMUX_I32) {
        const bool has_vectors = problem.features & (GEMMUX_FEATURE_BIAS | GEMMUX_FEATURE_SCALES);
        if (in != GEMMUX_I8 || out != GEMMUX_I32 || has_vectors || problem.activation != GEMMUX_NO_ACTIVATION)
            return "integers must go from i8 to i32, with no epilogue but alpha and beta";
    } else if (out == GEMMUX_E4M3 || (out != in && out != GEMMUX_F32 && in != GEMMUX_E4M3))
        return "D must be f32, or have the inputs' 16-bit type, or any 16-bit type for FP8";
    if (problem.beta != GEMMUX_BETA_ZERO && problem.activation != GEMMUX_NO_ACTIVATION)
        return "it cannot apply an activation after adding C";
    if (gemmux_problem_c(&problem)->type != out)
        return "C must have D's type";
    if (bias != GEMMUX_NO_TYPE && bias != GEMMUX_F16 && bias != GEMMUX_BF16 && bias != GEMMUX_F32)
        return "the bias must be f16, bf16 or f32";
    return nullptr;
}

const char *refuses_layouts(const Variant &variant, const gemmux_problem &problem)
{
    const gemmux_operand &c = *gemmux_problem_c(&problem);
    if (gemmux_type_size(problem.a.type) != 2 &&
        (!gemmux_operand_is_transposed(&problem.a) || gemmux_operand_is_transposed(&problem.b)))
        return "8-bit and TF32 inputs must be contiguous along k";
    if (!tma_can_reach(problem.a) || !tma_can_reach(problem.b))
        return "A and B must be aligned to 16 bytes, strides too";
    if ((!variant.paced || problem.beta != GEMMUX_BETA_ZERO) && !(tma_can_reach(c) && has_aligned_d(problem)))
        return "the columns of C and D must start and end on 16 bytes";
    if (std::max({ problem.m, problem.n, problem.k }) > INT32_MAX - 2048)
        return "a side is too long for TMA's coordinates";
    if (problem.batch[0] > 1 && (c.batch_stride[0] == 0 || problem.bias.batch_stride[0] != 0 ||
                                 problem.scale_a.batch_stride[0] != 0 || problem.scale_b.batch_stride[0] != 0))
        return "a batch must share its bias and scales, and not its C";
    if (problem.bias.type != GEMMUX_NO_TYPE && problem.bias.axis == GEMMUX_PER_TENSOR)
        return "the bias must be a vector";
    return nullptr;
}

/* Only the paced kernels have these features. */
const char *refuses_training(const Variant &variant, const gemmux_problem &problem)
{
    if (!problem.aux_use && !problem.d_sum.type)
        return nullptr;
    if (gemmux_type_size(problem.a.type) != 2 || problem.d.type != problem.a.type || !has_aligned_d(problem) ||
        problem.beta != GEMMUX_BETA_ZERO || problem.batch[0] > 1)
        return "aux and sums need one aligned D of the inputs' 16-bit type, and no C";
    if (problem.aux_use && (!tma_can_reach_aux(problem) || problem.aux.col_stride < problem.m))
        return "aux must have D's type, and aligned columns";
    const bool knows_use = problem.aux_use == GEMMUX_AUX_SAVE || problem.aux_use == GEMMUX_AUX_DERIVATIVE;
    if (problem.aux_use && (!knows_use || problem.activation <= GEMMUX_RELU))
        return "it only saves the input of GELU or SiLU, or multiplies by their derivative";
    if (problem.d_sum.type &&
        (variant.swapped || problem.summed || problem.d_sum.axis != GEMMUX_PER_ROW || problem.d_sum.type == GEMMUX_F64))
        return "it sums only the rows of D, in tiles of 128 rows, and not into f64";
    return nullptr;
}

const char *supports(const gemmux_kernel *self, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem &problem = *query->problem;
    if (query->device->sm != 90)
        return "it needs SM 90";
    if (const char *reason = refuses_types(problem))
        return reason;
    if (const char *reason = refuses_layouts(variant_of(self), problem))
        return reason;
    if (const char *reason = refuses_training(variant_of(self), problem))
        return reason;
    const Product product(variant_of(self), problem);
    if (const char *reason = choice_refusal(product, *query))
        return reason;
    const Choice choice = choose(self, product, *query);
    offer->microseconds = choice.microseconds;
    offer->workspace_size = choice.tail_bytes();
    if (problem.d_sum.type && choice.width)
        offer->workspace_size = ceil_div(problem.n, choice.width) * problem.m * sizeof(float);
    return choice.width ? nullptr : "its params ask for a cluster, stages or a split that do not suit the problem";
}

constexpr Variant VARIANTS[] = { { 2, false, false }, { 2, true, false }, { 1, false, false },
                                 { 1, true, false },  { 2, false, true }, { 2, true, true } };

constexpr gemmux_kernel entry(const char *name, const Variant &variant)
{
    const int rows = variant.groups * GROUP_ROWS, usual_width = 128;
    return cuda_kernel<Plan, supports, prepare, run>(
        name,
        variant.paced ? "the same types in several waves: it stores a tile during the next"
                      : "f16, bf16, e4m3, i8 and TF32, aligned, with a tile of any width and a short start",
        FEATURES | (variant.paced ? GEMMUX_FEATURE_AUX | GEMMUX_FEATURE_D_SUM : 0),
        { variant.swapped ? usual_width : rows, variant.swapped ? rows : usual_width, MN_MAJOR_DEPTH },
        variant.paced ? PACED_PARAMS : PARAMS, &variant);
}

const gemmux_kernel KERNELS[] = { entry("lean_128xN", VARIANTS[0]),       entry("lean_Mx128", VARIANTS[1]),
                                  entry("lean_64xN", VARIANTS[2]),        entry("lean_Mx64", VARIANTS[3]),
                                  entry("lean_paced_128xN", VARIANTS[4]), entry("lean_paced_Mx128", VARIANTS[5]) };

} // namespace

void add_kernels(KernelTable &table)
{
    for (const gemmux_kernel &kernel : KERNELS)
        table.add(kernel);
}

} // namespace hopper::lean
