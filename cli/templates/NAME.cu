/* A gemmux plugin for NVIDIA GPUs, with one kernel: D = alpha * A B + beta * D in f32.
 *
 * gemmux asks `supports` whether the kernel takes a problem, calls `prepare` once for that problem, and calls `run` for
 * each product. <gemmux/plugin.h> has the whole contract. Change `multiply`, and `make check` says if it is still
 * right. */
#include <gemmux/plugin.h>

/* A is m x k, B is k x n and D is m x n. Element (i, j) of each is at i + j * its leading dimension. */
struct Product {
    const float *a, *b;
    float *d;
    int64_t m, n, k, lda, ldb, ldd;
    float alpha, beta;
};

/* A block computes one TILE x TILE tile of D, and each thread one element. The block walks along k, and brings a tile
 * of A and one of B into shared memory at each step. Past the edges it loads zeros and stores nothing. */
template <int TILE>
static __global__ void __launch_bounds__(TILE *TILE) multiply(const Product p)
{
    __shared__ float a[TILE][TILE], b[TILE][TILE]; /* [column][row] */
    const int x = threadIdx.x, y = threadIdx.y;
    const int64_t tiles_down = (p.m + TILE - 1) / TILE;
    const int64_t row = blockIdx.x % tiles_down * TILE + x, column = blockIdx.x / tiles_down * TILE + y;

    float sum = 0;
    for (int64_t depth = 0; depth < p.k; depth += TILE) {
        a[y][x] = row < p.m && depth + y < p.k ? p.a[row + (depth + y) * p.lda] : 0;
        b[y][x] = depth + x < p.k && column < p.n ? p.b[depth + x + column * p.ldb] : 0;
        __syncthreads();
        for (int i = 0; i < TILE; i++)
            sum += a[i][x] * b[y][i];
        __syncthreads();
    }
    if (row < p.m && column < p.n) {
        float *out = p.d + row + column * p.ldd;
        *out = p.beta == 0 ? p.alpha * sum : p.alpha * sum + p.beta * *out; /* with a beta of 0, D may hold NaN */
    }
}

static const gemmux_host *host;

/* A knob. A rule can set it, `gemmux check` tests each value listed here, and `gemmux tune` races them. */
static const int64_t tile_values[] = { 16, 32, 0 };
static const gemmux_param tile_param = { sizeof tile_param, "tile", "the side of a block's tile", tile_values };
static const gemmux_param *const params[] = { &tile_param, nullptr };

static int64_t tile_of(const gemmux_query *query)
{
    return query->params[0] ? query->params[0] : 16; /* 0 leaves it to us */
}

static int64_t blocks_of(const gemmux_query *query)
{
    const int64_t tile = tile_of(query);
    return (query->problem->m + tile - 1) / tile * ((query->problem->n + tile - 1) / tile);
}

/* Says why not, or makes an offer. It calls no CUDA, so that `gemmux explain --sm 90` works without a GPU.
 * Types, bias, batches and the like need no test here: see `features` below. */
static const char *supports(const gemmux_kernel *, const gemmux_query *query, gemmux_offer *offer)
{
    const gemmux_problem *problem = query->problem;

    /* Be as choosy as you like: gemmux can copy an operand into the form that you want, and then asks again. */
    if (gemmux_operand_is_transposed(&problem->a) || gemmux_operand_is_transposed(&problem->b))
        return "needs column-major A and B";
    if (tile_of(query) != 16 && tile_of(query) != 32)
        return "has tiles of 16 and 32 only";
    if (blocks_of(query) > INT32_MAX)
        return "needs more blocks than a grid has";

    /* Of the kernels that a rule names, the lowest estimate wins. This one assumes 2 us for the launch, and 16
     * multiply-adds a cycle on each multiprocessor. */
    const double cycles = double(problem->m) * problem->n * problem->k / 16 / query->device->processors;
    offer->microseconds = 2 + cycles / (1e3 * query->device->clock_ghz);
    return nullptr;
}

/* What `prepare` leaves for `run`. gemmux keeps one for each problem. */
struct Plan {
    void (*kernel)(Product);
    unsigned blocks, tile;
};

static gemmux_status status_of(cudaError_t error)
{
    return error == cudaSuccess ? GEMMUX_OK : host->fail(GEMMUX_ERROR_DEVICE, "NAME: %s", cudaGetErrorString(error));
}

/* The place for slow work, such as cudaFuncSetAttribute. Asking for the attributes loads the kernel's code. */
static gemmux_status prepare(const gemmux_kernel *, const gemmux_query *query, void *state)
{
    Plan *plan = static_cast<Plan *>(state);
    plan->tile = unsigned(tile_of(query));
    plan->blocks = unsigned(blocks_of(query));
    plan->kernel = plan->tile == 16 ? multiply<16> : multiply<32>;

    cudaFuncAttributes attributes;
    return status_of(cudaFuncGetAttributes(&attributes, plan->kernel));
}

/* Only enqueues, on the caller's stream. It never allocates or waits, so it can be captured in a CUDA graph. */
static gemmux_status run(const gemmux_kernel *, const gemmux_problem *problem, const void *state,
                         const gemmux_args *args)
{
    const Plan *plan = static_cast<const Plan *>(state);
    Product product = {
        .a = static_cast<const float *>(args->a),
        .b = static_cast<const float *>(args->b),
        .d = static_cast<float *>(args->d),
        .m = problem->m,
        .n = problem->n,
        .k = problem->k,
        .lda = problem->a.col_stride,
        .ldb = problem->b.col_stride,
        .ldd = problem->d.col_stride,
        .alpha = float(args->alpha.real),
        .beta = float(args->beta.real),
    };
    void *arguments[] = { &product };
    return status_of(cudaLaunchKernel(plan->kernel, plan->blocks, dim3(plan->tile, plan->tile), arguments, 0,
                                      static_cast<cudaStream_t>(args->stream)));
}

static const gemmux_kernel kernel = {
    .struct_size = sizeof kernel,
    .name = "simple", /* users know it as NAME/simple */
    .summary = "f32, in tiles through shared memory",
    .device = GEMMUX_DEVICE_CUDA,
    /* All that it implements. It is never shown a problem that needs more, so add a bit only with its code. */
    .features = GEMMUX_FEATURE_TYPE(GEMMUX_F32) | GEMMUX_FEATURE_BETA,
    /* `gemmux check` tries sizes around a kernel's tile. */
    .tile_m = 32,
    .tile_n = 32,
    .tile_k = 32,
    .params = params,
    .state_size = sizeof(Plan),
    .supports = supports,
    .prepare = prepare,
    .run = run,
};

/* The one symbol that a plugin exports. */
const gemmux_plugin *gemmux_plugin_v1(const gemmux_host *given_host)
{
    static const gemmux_kernel *const kernels[] = { &kernel, nullptr };
    static const gemmux_plugin plugin = { sizeof plugin, "my kernels for the GPU", kernels };
    host = given_host;
    return &plugin;
}
