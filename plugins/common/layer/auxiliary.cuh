/* What a layer's epilogue writes or reads beside C and D: see gemmux_aux_use. */
#pragma once

#include "plugins/common/layer/epilogue.cuh"

namespace layer
{

struct Aux {
    gemmux_aux_use use;
    Matrix values, gate_values, gate_d;

    /* Its outputs must be contiguous. */
    static Aux of(const gemmux_problem &problem)
    {
        const gemmux_tensor &aux = problem.aux;
        const int size = gemmux_type_size(aux.type);
        const Matrix values{ nullptr, size * aux.batch_stride[0], size * aux.col_stride, aux.type, size };
        return { problem.aux_use, values, values, Matrix::of(problem.d) };
    }

    void bind(const gemmux_args &args)
    {
        values.data = static_cast<char *>(args.aux);
        gate_values.data = static_cast<char *>(args.gate_aux);
        gate_d.data = static_cast<char *>(args.gate_d);
    }

    /* Takes the place of Epilogue::finish. */
    DEVICE void finish(const Epilogue &epilogue, const Tiling &tiling, const Epilogue::Output &output, int token,
                       float up_sum, float gate_sum) const
    {
        const auto load = [&](bool wanted, const Matrix &from) {
            return float_of(from.type, load_bits(wanted, from.type, from.at(output.group, output.index, token)));
        };
        const auto store = [&](const Matrix &to, float value) {
            store_float(to.type, to.at(output.group, output.index, token), value);
        };
        const float given = load(use != GEMMUX_AUX_SAVE, values);
        const float given_gate = load(use == GEMMUX_AUX_GATED_DERIVATIVE, gate_values);
        Epilogue::Inputs x = epilogue.inputs(tiling, output, token, up_sum, gate_sum);

        if (use == GEMMUX_AUX_SAVE) {
            store(values, x.up);
            if (epilogue.is_gated)
                store(gate_values, x.gate);
        }
        if (use == GEMMUX_AUX_SAVE || use == GEMMUX_AUX_RESIDUAL) {
            const float value = epilogue.activated(x);
            return store(epilogue.d, use == GEMMUX_AUX_SAVE ? value : value + given);
        }
        const float slope =
            gemmux_activation_slope(epilogue.activation, use == GEMMUX_AUX_DERIVATIVE ? given : given_gate);
        if (use == GEMMUX_AUX_DERIVATIVE)
            return store(epilogue.d, x.up * slope);
        store(gate_d, x.up * given * slope);
        store(epilogue.d, x.up * gemmux_activate(epilogue.activation, given_gate));
    }
};

} // namespace layer
