/* A Hopper kernel as the host sees it: compiled code, which way round it runs, and what its family accepts. */
#pragma once

#include "plugins/common/hopper/params.cuh"

#include <algorithm>
#include <memory>

namespace hopper
{

struct Variant {
    const void *function; /* a kernel that takes Params, and then any arguments of its family */
    TileShape shape;
    bool swapped; /* X is B, and Y is A */

    /* Its family's part on the host. */
    const char *(*refuses)(const Variant &variant, const gemmux_problem &problem);
    int (*main_loop)(const Variant &variant, const gemmux_problem &problem);

    template <class T>
    const T &for_x(const T &of_m, const T &of_n) const
    {
        return swapped ? of_n : of_m;
    }

    template <class T>
    const T &for_y(const T &of_m, const T &of_n) const
    {
        return swapped ? of_m : of_n;
    }

    bool x_is_mn_major(const gemmux_problem &problem) const
    {
        return for_x(!gemmux_operand_is_transposed(&problem.a), bool(gemmux_operand_is_transposed(&problem.b)));
    }

    bool y_is_mn_major(const gemmux_problem &problem) const
    {
        return for_y(!gemmux_operand_is_transposed(&problem.a), bool(gemmux_operand_is_transposed(&problem.b)));
    }
};

/* A plugin's table. Each shape is listed under its tile of D, such as "128x256", and swapped unless it is square.
 * It does without std::vector, whose allocator needs a newer libstdc++ than systems with glibc 2.28 have. */
class KernelTable
{
    struct Entry {
        gemmux_kernel kernel;
        Variant variant;
        char name[16];
    };
    using List = const gemmux_kernel *[];
    std::unique_ptr<List> table = std::make_unique<List>(1); /* a null pointer ends it */
    size_t count = 0;

  public:
    void add(Variant variant, uint64_t features, const char *summary);

    /* A kernel that brings its own entry. */
    void add(const gemmux_kernel &kernel)
    {
        auto longer = std::make_unique<List>(count + 2);
        std::copy_n(table.get(), count, longer.get());
        longer[count++] = &kernel;
        table = std::move(longer);
    }

    /* Valid until the next `add`. */
    const gemmux_kernel *const *kernels() const
    {
        return table.get();
    }
};

} // namespace hopper
