/* Whether a launch gains by PDL. On a stream it does, by about 0.9 us. In a graph it does only behind a kernel that
 * lets its dependents start early, and behind any other it costs 0.1 us. */
#pragma once

#include "plugins/common/launch.cuh"

#if CUDART_VERSION < 13000
#define cudaGraphNodeGetDependencies cudaGraphNodeGetDependencies_v2
#undef cudaStreamGetCaptureInfo
#define cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3
#endif

/* A stream's, just before a launch. */
class CaptureState
{
    static inline thread_local cudaGraphNode_t last_own;

    cudaStream_t stream;
    bool is_captured = false;
    cudaGraphNode_t last = nullptr; /* if the launch would follow just one node */

  public:
    explicit CaptureState(void *of) : stream(static_cast<cudaStream_t>(of))
    {
        cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
        const cudaGraphNode_t *nodes = nullptr;
        const cudaGraphEdgeData *edges = nullptr;
        size_t count = 0;
        cudaStreamGetCaptureInfo(stream, &status, nullptr, nullptr, &nodes, &edges,
                                 &count); /* else the launch fails too */
        is_captured = status == cudaStreamCaptureStatusActive;
        if (is_captured && count == 1)
            last = nodes[0];
    }

    /* A kernel that was itself launched with PDL is taken to know of it. */
    bool gains_by_pdl() const
    {
        if (!is_captured || (last && last == last_own))
            return true;
        cudaGraphNode_t earlier;
        cudaGraphEdgeData edge{};
        size_t count = 1;
        return last && cudaGraphNodeGetDependencies(last, &earlier, &edge, &count) == cudaSuccess && count > 0 &&
               edge.type == cudaGraphDependencyTypeProgrammatic;
    }

    /* After the launch of a kernel that lets its dependents start early. */
    void note_launch() const
    {
        if (is_captured)
            last_own = CaptureState(stream).last;
    }
};

/* launch_kernel, for a kernel that lets its dependents start early and may be the first of a call. */
inline gemmux_status launch_with_pdl_if_it_gains(const void *kernel, Launch launch, void *stream,
                                                 std::initializer_list<const void *> arguments)
{
    const CaptureState before(stream);
    launch.pdl = launch.pdl && before.gains_by_pdl();
    const gemmux_status status = launch_kernel(kernel, launch, stream, arguments);
    before.note_launch();
    return status;
}

template <class... Arguments>
gemmux_status launch_with_pdl_if_it_gains(void (*kernel)(Arguments...), const Launch &launch, void *stream,
                                          const Arguments &...arguments)
{
    return launch_with_pdl_if_it_gains(reinterpret_cast<const void *>(kernel), launch, stream, { &arguments... });
}
