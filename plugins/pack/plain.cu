#include "plugins/pack/plain.cuh"

const char *offer_plain(const gemmux_query &query, int64_t across, double blocks, double share, gemmux_offer *offer)
{
    const gemmux_problem &problem = *query.problem;
    blocks *= double(gemmux_problem_batches(&problem));
    if (blocks > INT32_MAX || double(across) * double(line_count(problem)) > INT32_MAX / 2)
        return "the matrix is too large for 32-bit indices";
    offer->microseconds = copy_microseconds(query, share, blocks);
    return nullptr;
}

static Lines lines_of(const gemmux_operand &operand)
{
    const int size = gemmux_type_size(operand.type);
    return { {},
             gemmux_operand_ld(&operand) * size,
             { operand.batch_stride[0] * size, operand.batch_stride[1] * size, operand.batch_stride[2] * size } };
}

gemmux_status prepare_plain(const gemmux_query &query, void (*kernel)(PlainCopy), int64_t across, int64_t blocks,
                            void *state)
{
    const gemmux_problem &problem = *query.problem;
    const bool has_planes = gemmux_type_is_planar(problem.a.type) && gemmux_type_is_planar(problem.d.type);
    const dim3 grid(unsigned(blocks * gemmux_problem_batches(&problem)), 1 + has_planes);
    *static_cast<PlainPlan *>(state) = {
        kernel,
        { grid, PACK_THREADS, 0, 1, query.device->sm >= 90 },
        { lines_of(problem.a),
          lines_of(problem.d),
          line_bytes(problem),
          (line_count(problem) - 1) * lines_of(problem.a).pitch + line_bytes(problem),
          int(line_count(problem)),
          Divisor::of(across),
          Divisor::of(blocks),
          { Divisor::of(problem.batch[0]), Divisor::of(problem.batch[1]) } },
    };
    return load_kernel(kernel);
}

gemmux_status run_plain(const gemmux_kernel *, const gemmux_problem *, const void *state, const gemmux_args *args)
{
    const PlainPlan &plan = *static_cast<const PlainPlan *>(state);
    PlainCopy copy = plan.copy;
    copy.from.planes[0] = static_cast<char *>(const_cast<void *>(args->a));
    copy.from.planes[1] = static_cast<char *>(const_cast<void *>(args->a_imag));
    copy.to.planes[0] = static_cast<char *>(args->d);
    copy.to.planes[1] = static_cast<char *>(args->d_imag);
    return launch_kernel(plan.kernel, plan.launch, args->stream, copy);
}
