/* gemmux_explain, as tuples. */
#include "python/extension/product.h"

#include <gemmux/inspect.h>

/* Takes over `item`. After a failure the list is gone. */
static void append(PyObject **list, PyObject *item)
{
    if (!item || PyList_Append(*list, item) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(item);
}

static PyObject *to_tuple(const gemmux_explanation *explanation)
{
    PyObject *steps = PyList_New(0);
    for (const gemmux_step_info *const *at = explanation->steps; steps && *at; at++)
        append(&steps, Py_BuildValue("ssLd", (*at)->kernel, (*at)->action, (*at)->runs, (*at)->microseconds));
    PyObject *verdicts = steps ? PyList_New(0) : NULL;
    for (const gemmux_verdict *const *at = explanation->verdicts; verdicts && *at; at++)
        append(&verdicts, Py_BuildValue("zzzd", (*at)->rule, (*at)->kernel, (*at)->reason, (*at)->microseconds));
    return Py_BuildValue("szzdKNN", explanation->summary, explanation->rule, explanation->kernel,
                         explanation->microseconds, explanation->workspace_size, steps, verdicts);
}

static gemmux_status explain(gemmux_context *ctx, const core_matmul *matmul, int gpu, int sm,
                             gemmux_explanation **explanation)
{
    gemmux_problem problem = { .struct_size = sizeof problem };
    gemmux_args args = { .struct_size = sizeof args };
    gemmux_device device = { .struct_size = sizeof device };
    gemmux_status status = gemmux_matmul_describe(matmul->a, matmul->b, matmul->d, &matmul->options, &problem, &args);
    problem.device = sm || gpu >= 0 ? GEMMUX_DEVICE_CUDA : GEMMUX_DEVICE_CPU;
    if (status == GEMMUX_OK && problem.device == GEMMUX_DEVICE_CUDA)
        status = sm ? gemmux_device_typical(sm, &device) : gemmux_device_describe(GEMMUX_DEVICE_CUDA, gpu, &device);
    const gemmux_device *on = problem.device == GEMMUX_DEVICE_CUDA ? &device : NULL;
    return status == GEMMUX_OK ? gemmux_explain(ctx, &problem, NULL, on, explanation) : status;
}

PyObject *core_explain(PyObject *module, PyObject *args)
{
    PyObject *capsules[3];
    int gpu = 0, sm = 0;
    (void)module;
    if (!PyArg_ParseTuple(args, "OOOii", &capsules[0], &capsules[1], &capsules[2], &gpu, &sm))
        return NULL;
    gemmux_context *ctx = PyCapsule_GetPointer(capsules[0], CONTEXT_CAPSULE);
    const core_template *product = PyCapsule_GetPointer(capsules[1], PRODUCT_CAPSULE);
    const core_arrays *inputs = PyCapsule_GetPointer(capsules[2], ARRAYS_CAPSULE);
    if (!ctx || !product || !inputs)
        return NULL;

    gemmux_view views[MOST_ARRAYS];
    const core_matmul matmul = core_bind(product, inputs, NULL, views);
    gemmux_explanation *explanation = NULL;
    const gemmux_status status = explain(ctx, &matmul, gpu, sm, &explanation);
    PyObject *result = status == GEMMUX_OK ? to_tuple(explanation) : core_raise(status);
    gemmux_explanation_destroy(explanation);
    return result;
}
