#include "bench/conformance/late_writer.h"

#include "bench/support/gpu.h"

/* Few blocks, so that most multiprocessors are free for a dependent kernel that needs a whole one. */
enum { BLOCKS = 16, THREADS = 1024 };

const char bench_late_writer_ptx[] = ".version 7.8\n"
                                     ".target sm_90\n"
                                     ".address_size 64\n"
                                     ".visible .entry write_late(.param .u64 to, .param .u64 from, .param .u64 units)\n"
                                     ".maxntid 1024, 1, 1\n"
                                     "{\n"
                                     "    .reg .pred %more;\n"
                                     "    .reg .u32 %block, %blocks, %thread, %threads, %x, %y, %z, %w;\n"
                                     "    .reg .u64 %now, %until, %to, %from, %units, %unit, %step, %address;\n"
                                     "    griddepcontrol.launch_dependents;\n"
                                     "    mov.u64 %until, %globaltimer;\n"
                                     "    add.u64 %until, %until, 200000;\n" /* nanoseconds: many launches' worth */
                                     "WAIT:\n"
                                     "    mov.u64 %now, %globaltimer;\n"
                                     "    setp.lt.u64 %more, %now, %until;\n"
                                     "    @%more bra WAIT;\n"
                                     "    ld.param.u64 %to, [to];\n"
                                     "    ld.param.u64 %from, [from];\n"
                                     "    ld.param.u64 %units, [units];\n"
                                     "    mov.u32 %block, %ctaid.x;\n"
                                     "    mov.u32 %blocks, %nctaid.x;\n"
                                     "    mov.u32 %thread, %tid.x;\n"
                                     "    mov.u32 %threads, %ntid.x;\n"
                                     "    mad.lo.u32 %thread, %block, %threads, %thread;\n"
                                     "    cvt.u64.u32 %unit, %thread;\n"
                                     "    mul.wide.u32 %step, %blocks, %threads;\n"
                                     "COPY:\n"
                                     "    setp.lt.u64 %more, %unit, %units;\n"
                                     "    @!%more ret;\n"
                                     "    mad.lo.u64 %address, %unit, 16, %from;\n"
                                     "    ld.volatile.v4.u32 {%x, %y, %z, %w}, [%address];\n"
                                     "    mad.lo.u64 %address, %unit, 16, %to;\n"
                                     "    st.volatile.v4.u32 [%address], {%x, %y, %z, %w};\n"
                                     "    add.u64 %unit, %unit, %step;\n"
                                     "    bra COPY;\n"
                                     "}\n";

bool bench_late_writer_launch(void **function, void *to, const void *from, uint64_t units, void *stream)
{
    void *arguments[] = { &to, &from, &units };

    return (*function || bench_function_load(bench_late_writer_ptx, "write_late", function)) &&
           bench_function_launch(*function, BLOCKS, THREADS, arguments, stream);
}
