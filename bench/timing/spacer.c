#include "bench/timing/spacer.h"

#include "bench/support/gpu.h"

/* The same on every GPU, so that results compare. */
enum { BLOCKS = 132, THREADS = 256 };

/* Each thread adds 1 to a float of its own. */
static const char ptx[] = ".version 7.0\n"
                          ".target sm_75\n"
                          ".address_size 64\n"
                          ".visible .entry add_one(.param .u64 floats)\n"
                          "{\n"
                          "    .reg .u32 %block, %thread, %threads;\n"
                          "    .reg .u64 %address;\n"
                          "    .reg .f32 %value;\n"
                          "    ld.param.u64 %address, [floats];\n"
                          "    cvta.to.global.u64 %address, %address;\n"
                          "    mov.u32 %block, %ctaid.x;\n"
                          "    mov.u32 %thread, %tid.x;\n"
                          "    mov.u32 %threads, %ntid.x;\n"
                          "    mad.lo.u32 %thread, %block, %threads, %thread;\n"
                          "    mad.wide.u32 %address, %thread, 4, %address;\n"
                          "    ld.global.f32 %value, [%address];\n"
                          "    add.f32 %value, %value, 1.0;\n"
                          "    st.global.f32 [%address], %value;\n"
                          "    ret;\n"
                          "}\n";

bool bench_spacer_launch(const bench_spacer *spacer)
{
    char *floats = spacer->floats.data;

    return !spacer->function ||
           bench_function_launch(spacer->function, BLOCKS, THREADS, (void *[]){ &floats }, spacer->stream);
}

static bool launch_repeats(void *spacer)
{
    for (int i = 0; i < BENCH_SPACER_REPEATS; i++)
        if (!bench_spacer_launch(spacer))
            return false;
    return true;
}

bool bench_spacer_create(bench_spacer *spacer, void *stream)
{
    *spacer = (bench_spacer){ .stream = stream };
    return bench_function_load(ptx, "add_one", &spacer->function) &&
           bench_buffer_create(&spacer->floats, GEMMUX_DEVICE_CUDA, sizeof(float) * BLOCKS * THREADS) &&
           bench_gpu_fill(spacer->floats.data, 0, spacer->floats.size, stream) && bench_spacer_launch(spacer) &&
           bench_graph_capture(stream, launch_repeats, spacer, &spacer->graph);
}

void bench_spacer_destroy(bench_spacer *spacer)
{
    bench_graph_destroy(spacer->graph);
    bench_buffer_destroy(&spacer->floats);
}
