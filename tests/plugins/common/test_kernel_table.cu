/* The table in which a plugin lists its Hopper kernels. */
#include "plugins/common/hopper/host/table.cuh"
#include "tests/support/support.h"

START_TEST(lists_any_number_of_kernels_in_order)
{
    constexpr int COUNT = 500;
    static gemmux_kernel kernels[COUNT];
    hopper::KernelTable table;

    for (const gemmux_kernel &kernel : kernels)
        table.add(kernel);
    for (int i = 0; i < COUNT; i++)
        ck_assert(table.kernels()[i] == &kernels[i]);
    ck_assert(table.kernels()[COUNT] == nullptr);
}
END_TEST

extern "C" Suite *kernel_table_suite(void)
{
    Suite *suite = suite_create("kernel_table");
    tcase_add_test(test_case(suite, "table"), lists_any_number_of_kernels_in_order);
    return suite;
}
