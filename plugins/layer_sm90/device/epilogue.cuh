/* A consumer group's way from its accumulators to D. The usual finishes are straight code, since a single warp on each
 * scheduler has nothing to hide its branches behind. One loop over the subtiles serves all the others. */
#pragma once

#include "plugins/layer_sm90/device/boxes.cuh"
#include "plugins/layer_sm90/device/elements.cuh"
#include "plugins/layer_sm90/device/exchange.cuh"
#include "plugins/layer_sm90/device/staged.cuh"

namespace layer
{

template <class Math>
class TileEpilogue
{
  protected:
    static constexpr Form form = Math::form;
    static constexpr bool swapped = form.swapped;
    static constexpr int SUBTILES = form.max_width / SUBTILE_COLUMNS, QUADS = SUBTILE_VALUES / 4;

    const Block &block;
    const Params &params = block.params;
    const Epilogue &epilogue = params.epilogue;
    const uint32_t *acc;
    const int consumer, thread = threadIdx.x % GROUP_THREADS;
    const Share<swapped> share;
    const int columns = share.columns();
    Term rows[2];

    DEVICE Term term_of(bool is_output, int index) const
    {
        if (!is_output)
            return epilogue.token_term(params.tiling, share.group, share.n + min(index, share.n_count - 1));
        const WeightRow<8> row(params, share.m, index);
        return epilogue.output_term(share.group, row.output, row.of_gate);
    }

    DEVICE int own_row(int i) const
    {
        return thread / 32 * 16 + thread % 32 / 4 + 8 * i;
    }

    /* Those of a thread's two rows, where it has the registers to hold them through the main loop. */
    static constexpr bool HOLDS_BITS = form.a_bits == 16 && !swapped;
    struct RowBits {
        Epilogue::OutputBits of[2];
    };

    DEVICE RowBits request_terms() const
    {
        RowBits bits{};
        if (!epilogue.has_vectors || columns == 0)
            return bits;
#pragma unroll
        for (int i = 0; i < 2 && HOLDS_BITS; i++) {
            const WeightRow<8> row(params, share.m, own_row(i));
            bits.of[i] = epilogue.fetch_output(share.group, row.output, row.of_gate);
        }
        return bits;
    }

    DEVICE void take_row_terms(const RowBits &bits)
    {
#pragma unroll
        for (int i = 0; i < 2 && epilogue.has_vectors; i++)
            rows[i] = HOLDS_BITS ? epilogue.output_term(bits.of[i]) : term_of(!swapped, own_row(i));
    }

    /* The columns' terms go to the group's table. */
    DEVICE void fetch_column_terms() const
    {
        if (!params.has_column_terms)
            return;
        constexpr int COUNT = ceil_div(form.max_width, GROUP_THREADS);
        Term own[COUNT];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            own[i] = term_of(swapped, thread + i * GROUP_THREADS);
        bar_sync(GROUP_BARRIERS + consumer, GROUP_THREADS);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            shared_at<Term>(block.table(consumer) + (thread + i * GROUP_THREADS) * sizeof(Term)) = own[i];
        bar_sync(GROUP_BARRIERS + consumer, GROUP_THREADS);
    }

    DEVICE void apply_terms(int subtile, bool has_column_terms, Values &values) const
    {
        if (!has_column_terms) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                values[i] = epilogue.with_term(values[i], rows[i / 2 % 2]);
            return;
        }
        const uint32_t table = block.table(consumer) + (subtile * SUBTILE_COLUMNS + thread % 4 * 2) * sizeof(Term);
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES; i++) {
            const float4 two = shared_at<float4>(table + i / 4 * 8 * sizeof(Term));
            values[i] =
                epilogue.with_terms(values[i], rows[i / 2 % 2], i % 2 ? Term{ two.z, two.w } : Term{ two.x, two.y });
        }
    }

    DEVICE void gate(gemmux_activation activation, Values &values) const
    {
        float ups[SUBTILE_VALUES / 2], gates[SUBTILE_VALUES / 2];
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES / 2; i++)
            ups[i] = values[i / 2 * 4 + i % 2], gates[i] = values[i / 2 * 4 + i % 2 + 2];
        epilogue.gate<SUBTILE_VALUES / 2>(activation, ups, gates);
#pragma unroll
        for (int i = 0; i < SUBTILE_VALUES / 2; i++)
            values[i / 2 * 4 + i % 2] = ups[i];
    }

    template <Finish FINISH>
    DEVICE void finish_straight(uint32_t &turn) const
    {
        auto store = [&] {
            if constexpr (swapped)
                return BoxStore(params, share, block.staging(consumer), params.buffers, turn);
            else
                return StagedStore<FINISH == SWIGLU>(block, share, consumer, turn);
        }();
#pragma unroll
        for (int subtile = 0; subtile < SUBTILES; subtile++) {
            if (subtile > 0 && subtile * SUBTILE_COLUMNS >= columns)
                break;
            Values values;
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                values[i] = __uint_as_float(acc[subtile * SUBTILE_VALUES + i]);
            apply_terms(subtile, FINISH == BOTH_TERMS, values);
            if constexpr (FINISH == SWIGLU)
                gate(GEMMUX_SILU, values);
            store.template put<Math::usual_type>(subtile, values);
        }
        store.flush();
    }

    /* As many subtiles of C are on their way at once as the registers allow. */
    DEVICE void finish_adding() const
    {
        constexpr int AHEAD = swapped ? 2 : SUBTILES;
        const Elements<swapped> c(params, epilogue.c, share, true), d(params, epilogue.d, share, true);
        uint32_t old[AHEAD][SUBTILE_VALUES] = {};
#pragma unroll
        for (int subtile = 0; subtile < AHEAD; subtile++)
            c.fetch_f32(subtile, old[subtile]);
#pragma unroll
        for (int subtile = 0; subtile < SUBTILES; subtile++) {
            Values values;
            memcpy(values, acc + subtile * SUBTILE_VALUES, sizeof values);
            apply_terms(subtile, false, values);
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                values[i] = fmaf(epilogue.beta, __uint_as_float(old[subtile % AHEAD][i]), values[i]);
            if (subtile + AHEAD < SUBTILES)
                c.fetch_f32(subtile + AHEAD, old[subtile % AHEAD]);
            d.store_f32(subtile, values);
        }
    }

    DEVICE void finish_split(const RowBits &bits)
    {
        const Exchange exchange(block, consumer, columns);
        exchange.send<form.max_width>(acc);
        take_row_terms(bits);
        const int row = own_row(0), column = thread % 4 * 2;
        char *first = epilogue.d.at(share.group, share.m + row, share.n + column);
        exchange.receive([&](int start, const float(&sums)[4]) {
#pragma unroll
            for (int i = 0; i < 4; i++) {
                const uint16_t result = cvt_pair<Math::usual_type>(epilogue.with_term(sums[i], rows[i / 2]), 0);
                char *to = first + (start + i % 2) * epilogue.d.token_stride + i / 2 * 8 * sizeof result;
                st_global_if(row + i / 2 * 8 < share.m_count && start + column + i % 2 < columns,
                             reinterpret_cast<uint16_t *>(to), result);
            }
        });
    }

    /* Where a block that splits k leaves this thread's sums for the others: in the ring. */
    DEVICE uint32_t partial_sums(int subtile, int quad) const
    {
        return block.ring().base + 16 * (((subtile * GROUPS + consumer) * QUADS + quad) * GROUP_THREADS + thread);
    }

    DEVICE void offer_partial_sums() const
    {
        bar_sync(CONSUMERS_BARRIER, GROUPS * GROUP_THREADS);
#pragma unroll
        for (int quad = 0; quad < SUBTILES * QUADS; quad++) {
            if (quad % QUADS == 0 && 8 * quad >= columns)
                break;
            const uint32_t *four = acc + 4 * quad;
            st_shared_16_if(8 * quad < columns, partial_sums(quad / QUADS, quad % QUADS),
                            { four[0], four[1], four[2], four[3] });
        }
        cluster_sync_with_shared_memory();
    }

    /* In the order of the ranks. */
    DEVICE void add_partial_sums(int subtile, Values &values) const
    {
        constexpr int AT_ONCE = SUBTILES == 4 ? 4 : 2;
#pragma unroll
        for (float &value : values)
            value = -0.0F;
#pragma unroll 1
        for (int first = 0; first < params.ways; first += AT_ONCE) {
            float4 quads[AT_ONCE][QUADS];
#pragma unroll
            for (int i = 0; i < AT_ONCE * QUADS; i++) {
                const int rank = first + i / QUADS, quad = i % QUADS;
                quads[i / QUADS][quad] = ld_cluster_or_zeros(
                    rank < params.ways && subtile * SUBTILE_COLUMNS + 8 * quad < columns,
                    mapa(partial_sums(subtile, 0), min(rank, params.ways - 1)) + 16 * quad * GROUP_THREADS);
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE * SUBTILE_VALUES; i++)
                values[i % SUBTILE_VALUES] += (&quads[i / SUBTILE_VALUES][i / 4 % QUADS].x)[i % 4];
        }
    }

    DEVICE void take_own_sums(int subtile, Values &values) const
    {
        with_constant<SUBTILES>(subtile, [&](auto known) {
#pragma unroll
            for (int i = 0; i < SUBTILE_VALUES; i++)
                asm volatile("mov.b32 %0, %1;"
                             : "=f"(values[i])
                             : "r"(acc[decltype(known)::value * SUBTILE_VALUES + i]));
        });
    }

    /* Blocks that split k take the subtiles in turn. C is fetched a subtile ahead. */
    DEVICE void finish_in_loop() const
    {
        const Elements<swapped> c(params, epilogue.c, share, params.has_pairs),
            d(params, epilogue.d, share, params.has_pairs);
        int subtile = cluster_rank() - consumer * (params.ways >> 1);
        subtile += subtile < 0 ? params.ways : 0;
        uint32_t old[SUBTILE_VALUES] = {};
        if (epilogue.reads_c)
            c.fetch(subtile, old);
#pragma unroll 1
        for (; subtile * SUBTILE_COLUMNS < columns; subtile += params.ways) {
            Values values;
            if (params.ways > 1)
                add_partial_sums(subtile, values);
            else
                take_own_sums(subtile, values);
            apply_terms(subtile, params.has_column_terms, values);
            if (epilogue.reads_c) {
                epilogue.add_c<SUBTILE_VALUES>(old, values);
                c.fetch(subtile + params.ways, old);
            }
            if (!swapped && epilogue.is_gated)
                gate(epilogue.activation, values);
            else
                activate<SUBTILE_VALUES>(epilogue.activation, values);
            d.store(subtile, values);
        }
    }

    /* Of the share and its mirror image, one is swapped. */
    DEVICE void finish_mirrored(const Share<false> &unswapped, const Share<true> &other, uint32_t &turn) const
    {
        const Elements<swapped> c(params, epilogue.c, share, false);
        uint32_t only_turn = 0;
        StagedStore<false> staged(block, unswapped, consumer, turn);
        BoxStore boxes(params, other, block.staging(consumer) + STAGING_BYTES, 1, only_turn);
        uint32_t old[SUBTILE_VALUES] = {};
#pragma unroll 1
        for (int subtile = 0; subtile * SUBTILE_COLUMNS < columns; subtile++) {
            Values values;
            if (epilogue.reads_c)
                c.fetch(subtile, old);
            take_own_sums(subtile, values);
            apply_terms(subtile, false, values);
            if (epilogue.reads_c)
                epilogue.add_c<SUBTILE_VALUES>(old, values);
            staged.put<Math::usual_type>(subtile, values);
            boxes.put<Math::usual_type>(subtile, values);
        }
        staged.flush(), boxes.flush();
    }

  public:
    DEVICE TileEpilogue(const Block &block, const Header &tile, const uint32_t *acc, int consumer)
        : block(block), acc(acc), consumer(consumer), share(Share<swapped>::of(params, tile, consumer))
    {
    }

    /* Before the main loop, which hides the way from memory. */
    DEVICE RowBits start() const
    {
#pragma unroll 1
        for (int token = thread; epilogue.reads_c && token < share.n_count; token += GROUP_THREADS)
#pragma unroll 1
            for (int byte = 0; byte < share.m_count * epilogue.c.size; byte += 128)
                prefetch_l2(epilogue.c.at(share.group, share.m, share.n + token) + byte);
        return request_terms();
    }

    DEVICE void finish(const RowBits &bits, uint32_t &turn)
    {
        if (!swapped && params.finish == SPLIT) {
            if (columns > 0)
                finish_split(bits);
            return;
        }
        if (columns > 0)
            take_row_terms(bits), fetch_column_terms();
        if (params.finish == GENERAL) {
            if (params.ways > 1)
                offer_partial_sums();
            finish_in_loop();
            if (params.ways > 1)
                cluster_sync(); /* the others may still be reading this block's sums */
        } else if (columns == 0) {
            return;
        } else if (params.finish == ROW_TERMS) {
            finish_straight<ROW_TERMS>(turn);
        } else if (params.finish == BOTH_TERMS) {
            finish_straight<BOTH_TERMS>(turn);
        } else if (Math::splits_groups_along_k && params.finish == ADDING) {
            finish_adding();
        } else if (form.a_bits == 16 && params.finish == MIRRORED) {
            if constexpr (swapped)
                finish_mirrored(share.mirror_image(), share, turn);
            else
                finish_mirrored(share, share.mirror_image(), turn);
        } else if constexpr (form.gate_rows > 0) {
            finish_straight<SWIGLU>(turn);
        }
    }
};

} // namespace layer
