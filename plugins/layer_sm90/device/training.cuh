/* The epilogues of training. D and aux have the type of the inputs, and aligned lines.
 *
 * A group has two lanes of buffers, and each lane a buffer for the even subtiles and one for the odd. What the epilogue
 * reads is copied into them two subtiles ahead, and the results take its place:
 *
 *               lane 0                   lane 1
 *     save      D                        aux, or a gated product's aux and gate_aux
 *     others    aux, and then D          gate_aux, and then gate_d
 */
#pragma once

#include "plugins/layer_sm90/device/kernel.cuh"

namespace layer
{

/* ReLU or no activation, in the manner of a Curve. */
struct Ramp {
    bool is_relu;

    DEVICE float value(float x) const
    {
        return is_relu ? gemmux_activate(GEMMUX_RELU, x) : x;
    }
    DEVICE float slope(float x) const
    {
        return is_relu ? gemmux_activation_slope(GEMMUX_RELU, x) : 1;
    }
};

/* The usual activations get straight code, since a loop must branch to find each subtile's registers. */
template <class Math>
class TrainingEpilogue : TileEpilogue<Math>
{
    using Base = TileEpilogue<Math>;
    using Base::block, Base::params, Base::epilogue, Base::share, Base::consumer, Base::thread, Base::columns;
    static constexpr gemmux_type TYPE = Math::usual_type;
    static constexpr int AHEAD = 2, LANE_BYTES = AHEAD * hopper::BUFFER_BYTES;

    const Training &training = params.training;

    /* Of lane 0. */
    DEVICE uint32_t buffer_of(int subtile) const
    {
        return block.staging(consumer) + subtile % AHEAD * hopper::BUFFER_BYTES;
    }

    /* Once a subtile: the results are in the buffers, and so is what the next subtile reads. */
    template <bool READS>
    DEVICE void synchronize() const
    {
        if constexpr (READS) {
            cp_async_commit();
            cp_async_wait<0>();
        }
        bar_sync(GROUP_BARRIERS + consumer, GROUP_THREADS);
    }

    /* Calls `use(subtile, its buffer, the activation's inputs)`. */
    template <bool IS_STRAIGHT, class Use>
    DEVICE void for_each_subtile(Use use) const
    {
        const auto finish = [&](int subtile, Values &values) {
            Base::apply_terms(subtile, false, values);
            use(subtile, buffer_of(subtile), values);
        };
        if constexpr (IS_STRAIGHT) {
            /* Half the tile at a time, since the whole would not fit the instruction cache. */
            constexpr int HALF = Base::SUBTILES / 2;
            Values half[HALF];
            memcpy(half, Base::acc, sizeof half);
#pragma unroll 1
            for (int first = 0;; first += HALF) {
#pragma unroll
                for (int i = 0; i < HALF; i++) {
                    if (i > 0 && (first + i) * SUBTILE_COLUMNS >= columns)
                        return;
                    finish(first + i, half[i]);
                }
                if ((first + HALF) * SUBTILE_COLUMNS >= columns)
                    return;
                memcpy(half, Base::acc + HALF * SUBTILE_VALUES, sizeof half);
            }
        } else {
#pragma unroll 1
            for (int subtile = 0; subtile * SUBTILE_COLUMNS < columns; subtile++) {
                Values values;
                Base::take_own_sums(subtile, values);
                finish(subtile, values);
            }
        }
    }

    /* Turns the activation's inputs into D, and leaves any second result in lane 1. */
    template <gemmux_aux_use USE, class Activation>
    DEVICE void combine(const Activation &activation, uint32_t buffer, Values &values) const
    {
        const Staging<false> layout;
        Values aux = {}, gates = {};
        if constexpr (USE > GEMMUX_AUX_SAVE)
            layout.read<TYPE>(buffer, aux);
        else if constexpr (USE == GEMMUX_AUX_SAVE)
            layout.write<TYPE>(buffer + LANE_BYTES, values);
        if constexpr (USE == GEMMUX_AUX_GATED_DERIVATIVE)
            layout.read<TYPE>(buffer + LANE_BYTES, gates);

#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i++) {
            if constexpr (USE == GEMMUX_AUX_GATED_DERIVATIVE) {
                aux[i] = values[i] * aux[i] * activation.slope(gates[i]);
                values[i] *= activation.value(gates[i]);
            } else if constexpr (USE == GEMMUX_AUX_DERIVATIVE) {
                values[i] *= activation.slope(aux[i]);
            } else if constexpr (USE == GEMMUX_AUX_RESIDUAL) {
                values[i] = activation.value(values[i]) + aux[i];
            } else {
                values[i] = activation.value(values[i]);
            }
        }
        if constexpr (USE == GEMMUX_AUX_GATED_DERIVATIVE)
            layout.write<TYPE>(buffer + LANE_BYTES, aux);
        layout.write<TYPE>(buffer, values);
    }

    DEVICE void add_up(int subtile, const Values &values, float (&sums)[2]) const
    {
        const int left = columns - subtile * SUBTILE_COLUMNS - thread % 4 * 2;
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i++)
            if (i / 4 * 8 + i % 2 < left)
                sums[i / 2 % 2] += values[i];
    }

    DEVICE void store_strip_sums(const float (&sums)[2]) const
    {
        int strip = share.n;
        training.strip_width.take(strip);
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const int row = Base::own_row(i);
            const float pair = sums[i] + __shfl_xor_sync(~0U, sums[i], 1), sum = pair + __shfl_xor_sync(~0U, pair, 2);
            if (thread % 4 == 0 && row < share.m_count)
                in_global(training.strip_sums)[int64_t(strip) * params.tiling.m + share.m + row] = sum;
        }
    }

    template <gemmux_aux_use USE, bool IS_STRAIGHT, class Activation>
    DEVICE void finish_plain(const Activation &activation) const
    {
        constexpr bool READS = USE > GEMMUX_AUX_SAVE, READS_GATE = USE == GEMMUX_AUX_GATED_DERIVATIVE;
        constexpr bool HAS_SECOND = READS_GATE || USE == GEMMUX_AUX_SAVE;
        Chunks<false> d(epilogue.d, share), second(READS_GATE ? training.aux.gate_d : training.aux.values, share);
        Chunks<false> aux(training.aux.values, share, AHEAD), gate_aux(training.aux.gate_values, share, AHEAD);
        float sums[2] = {};
        const auto store = [&] {
            d.store(params.d_eviction);
            if constexpr (HAS_SECOND)
                second.store(params.d_eviction);
        };
        for_each_subtile<IS_STRAIGHT>([&](int subtile, uint32_t buffer, Values &values) {
            if (subtile > 0)
                store();
            combine<USE>(activation, buffer, values);
            if (training.strip_sums)
                add_up(subtile, values, sums);
            synchronize<READS>();
            d.take_from(buffer);
            if constexpr (HAS_SECOND)
                second.take_from(buffer + LANE_BYTES);
            if constexpr (READS)
                aux.copy_to(buffer);
            if constexpr (READS_GATE)
                gate_aux.copy_to(buffer + LANE_BYTES);
        });
        store();
        if (training.strip_sums)
            store_strip_sums(sums);
    }

    template <bool IS_STRAIGHT>
    DEVICE void finish_gated(gemmux_activation activation) const
    {
        const Staging<true> layout;
        Chunks<true> d(epilogue.d, share), aux(training.aux.values, share), gate_aux(training.aux.gate_values, share);
        const auto store = [&] {
            d.store(params.d_eviction), aux.store(params.d_eviction), gate_aux.store(params.d_eviction);
        };
        for_each_subtile<IS_STRAIGHT>([&](int subtile, uint32_t buffer, Values &values) {
            const uint32_t ups = buffer + LANE_BYTES, gates = ups + hopper::BUFFER_BYTES / 2;
            layout.write<TYPE>(ups, values);
            layout.write<TYPE>(gates, values + 2);
            if (subtile > 0)
                store();
            Base::gate(activation, values);
            layout.write<TYPE>(buffer, values);
            synchronize<false>();
            d.take_from(buffer), aux.take_from(ups), gate_aux.take_from(gates);
        });
        store();
    }

    DEVICE void start_reading(const Matrix &matrix, int lane) const
    {
        Chunks<false> chunks(matrix, share);
#pragma unroll
        for (int subtile = 0; subtile < AHEAD; subtile++)
            chunks.copy_to(buffer_of(subtile) + lane * LANE_BYTES);
    }

  public:
    using Base::Base;

    DEVICE typename Base::RowBits start() const
    {
        if (training.aux.use > GEMMUX_AUX_SAVE)
            start_reading(training.aux.values, 0);
        if (training.aux.use == GEMMUX_AUX_GATED_DERIVATIVE)
            start_reading(training.aux.gate_values, 1);
        return Base::request_terms();
    }

    DEVICE void finish(const typename Base::RowBits &bits, uint32_t &)
    {
        if (columns == 0)
            return;
        Base::take_row_terms(bits);
        synchronize<true>();
        const gemmux_activation activation = epilogue.activation;
        if (Math::form.gate_rows > 0 && epilogue.is_gated)
            return activation == GEMMUX_SILU ? finish_gated<true>(GEMMUX_SILU) : finish_gated<false>(activation);
        with_constant<GEMMUX_AUX_GATED_DERIVATIVE + 1>(training.aux.use, [&](auto known) {
            constexpr auto USE = gemmux_aux_use(decltype(known)::value);
            constexpr bool IS_GATED = USE == GEMMUX_AUX_GATED_DERIVATIVE;
            if (activation == GEMMUX_RELU || activation == GEMMUX_NO_ACTIVATION)
                finish_plain<USE, false>(Ramp{ activation == GEMMUX_RELU });
            else if (IS_GATED && activation == GEMMUX_SILU)
                finish_plain<GEMMUX_AUX_GATED_DERIVATIVE, true>(SiluCurve());
            else
                finish_plain<USE, USE == GEMMUX_AUX_SAVE || USE == GEMMUX_AUX_DERIVATIVE>(training.curve);
        });
    }
};

/* A weight gradient with its bias gradient: the first tile of each strip also multiplies its X by a column of ones. */
template <gemmux_type TYPE>
struct SummedGradient : Gradient<TYPE> {
    static DEVICE void multiply(const Params &params, Reader &reader, const Header &tile, uint32_t *acc)
    {
        if (tile.m != 0)
            return Gradient<TYPE>::multiply(params, reader, tile, acc);

        constexpr uint32_t ONES = TYPE == GEMMUX_F16 ? 0x3C003C00 : 0x3F803F80;
        const int thread = threadIdx.x % GROUP_THREADS;
        const uint32_t ones = Block{ params, reader.ring.base - params.ring_offset }.table(reader.group);
        shared_at<uint2>(ones + 8 * thread) = { ONES, ONES };
        fence_proxy_async();
        bar_sync(GROUP_BARRIERS + reader.group, GROUP_THREADS);

        uint32_t sums[LEAST_WIDTH / 2];
        Gradient<TYPE>::multiply(params, reader, tile, acc, [&](uint64_t x, bool adds) {
            hopper::wgmma<Instruction<TYPE>, LEAST_WIDTH, true, false>(
                sums, x, hopper::Descriptor<LEAST_WIDTH, false>(ones).at(0), adds);
        });
        fence_registers<LEAST_WIDTH / 2>(sums);
#pragma unroll
        for (int i = 0; i < 2; i++) {
            const int row = reader.group * GROUP_ROWS + thread / 32 * 16 + thread % 32 / 4 + 8 * i;
            const Matrix &d_sum = params.training.d_sum;
            if (thread % 4 == 0 && row < tile.n_count)
                store_float(d_sum.type, d_sum.at(tile.group, tile.n + row, 0),
                            params.epilogue.alpha * __uint_as_float(sums[2 * i]));
        }
    }
};

} // namespace layer
