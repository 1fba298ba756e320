#include "python/extension/product.h"

#define OPTION(name)                                                                                                   \
    {                                                                                                                  \
#name, offsetof(core_matmul, options.name)                                                                     \
    }

static const struct {
    const char *name;
    size_t place;
} roles[] = {
    { "a", offsetof(core_matmul, a) },
    { "b", offsetof(core_matmul, b) },
    { "d", offsetof(core_matmul, d) },
    OPTION(c),
    OPTION(bias),
    OPTION(scale_a),
    OPTION(scale_b),
    OPTION(b_blocks.scales),
    OPTION(a_blocks.scales),
    OPTION(a_blocks.zero_points),
    OPTION(offsets),
    OPTION(gather),
    OPTION(gate),
    OPTION(gate_bias),
    OPTION(gate_scale),
    OPTION(gate_block_scales),
    OPTION(gate_zero_points),
    OPTION(aux),
    OPTION(gate_aux),
    OPTION(gate_d),
    OPTION(d_sum),
};

static bool read_integers(PyObject *tuple, Py_ssize_t count, int64_t *values)
{
    for (Py_ssize_t i = 0; i < count && !PyErr_Occurred(); i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);
        values[i] = item ? PyLong_AsLongLong(item) : 0;
    }
    return !PyErr_Occurred();
}

/* Reads a View of _products.py. */
static bool read_argument(PyObject *item, core_argument *argument)
{
    const char *role = NULL, *type = NULL;
    PyObject *shape = NULL, *strides = NULL;
    int first = 0, grouped = 0;
    if (!item || !PyArg_ParseTuple(item, "sisOO(ii)L", &role, &argument->array, &type, &shape, &strides, &first,
                                   &grouped, &argument->offset))
        return false;
    size_t row = 0;
    while (row < sizeof roles / sizeof *roles && strcmp(roles[row].name, role) != 0)
        row++;
    const Py_ssize_t rank = PyTuple_Size(shape);
    if (row == sizeof roles / sizeof *roles || argument->array < -MOST_ARRAYS || argument->array >= MOST_ARRAYS ||
        rank > GEMMUX_MAX_LEAVES)
        PyErr_Format(PyExc_ValueError, "the view %s has an unknown role or array, or too many axes", role);

    int64_t extents[GEMMUX_MAX_LEAVES], steps[GEMMUX_MAX_LEAVES];
    if (!read_integers(shape, rank, extents) || !read_integers(strides, rank, steps))
        return false;
    argument->place = roles[row].place;
    gemmux_view *view = &argument->view;
    gemmux_status status = gemmux_view_strided(NULL, gemmux_type_parse(type), (int)rank, extents, steps, view);
    if (status == GEMMUX_OK && grouped > 1)
        status = gemmux_view_group(view, first, grouped, view);
    return status == GEMMUX_OK || core_raise(status);
}

static bool read_arguments(PyObject *views, const char *subscripts, core_template *product)
{
    core_argument *arguments = product->arguments;
    for (Py_ssize_t i = 0; i < product->count; i++)
        if (!read_argument(PyTuple_GetItem(views, i), &arguments[i]))
            return false;
    const gemmux_status status =
        subscripts ? gemmux_einsum_arrange(subscripts, &arguments[0].view, &arguments[1].view, &arguments[2].view)
                   : GEMMUX_OK;
    return status == GEMMUX_OK || core_raise(status);
}

static void free_product(PyObject *capsule)
{
    PyMem_Free(PyCapsule_GetPointer(capsule, PRODUCT_CAPSULE));
}

PyObject *core_product(PyObject *module, PyObject *args)
{
    PyObject *views = NULL, *given_epilogue = NULL;
    core_epilogue epilogue = { 0 };
    const char *subscripts = NULL;
    gemmux_operation operation = 0;
    gemmux_matmul_options options = gemmux_matmul_defaults();
    (void)module;
    if (!PyArg_ParseTuple(args, "O!z(iiKdiii(ii)(ii)i(ddd)ii)O", &PyTuple_Type, &views, &subscripts, &operation,
                          &options.math, &options.flags, &options.beta.real, &options.activation, &options.ragged,
                          &options.gathered, &options.a_blocks.rows, &options.a_blocks.cols, &options.b_blocks.rows,
                          &options.b_blocks.cols, &options.gated, &options.gate_slope, &options.gate_limit,
                          &options.gate_offset, &options.aux_use, &options.summed, &given_epilogue))
        return NULL;
    if (given_epilogue != Py_None && !core_epilogue_read(given_epilogue, &epilogue, &options))
        return NULL;
    const Py_ssize_t count = PyTuple_Size(views);
    if (count < 3 || count > MOST_ARRAYS)
        return PyErr_Format(PyExc_ValueError, "a product has from 3 to %d views, not %zd", MOST_ARRAYS, count);
    core_template *product = PyMem_Malloc(sizeof *product + (size_t)count * sizeof *product->arguments);
    if (!product)
        return PyErr_NoMemory();
    *product = (core_template){ operation, options, epilogue, count };
    PyObject *capsule =
        read_arguments(views, subscripts, product) ? PyCapsule_New(product, PRODUCT_CAPSULE, free_product) : NULL;
    if (!capsule)
        PyMem_Free(product);
    return capsule;
}

/* Whether it is x.T @ x or x @ x.T and no more, of a type and a size for which a kernel can spare one triangle. */
static bool is_gram_matrix(const core_template *product, const core_matmul *matmul)
{
    enum { LEAST_SIDE = 256 };
    const gemmux_view *a = matmul->a, *b = matmul->b;
    const gemmux_matmul_options *options = &matmul->options;
    if (!a || !b || !a->data || a->data != b->data || product->count != 3 || options->beta.real != 0 ||
        options->epilogue || options->activation || a->type != b->type ||
        (a->type != GEMMUX_F16 && a->type != GEMMUX_BF16))
        return false;
    const gemmux_layout *left = &a->layout, *right = &b->layout;
    return left->shape.leaves == 2 && right->shape.leaves == 2 && left->shape.value[0] >= LEAST_SIDE &&
           left->shape.value[0] == right->shape.value[1] && left->stride[0] == right->stride[1] &&
           left->stride[1] == right->stride[0];
}

core_matmul core_bind(const core_template *product, const core_arrays *inputs, const core_arrays *outputs,
                      gemmux_view views[MOST_ARRAYS])
{
    core_matmul matmul = { .options = product->options };
    for (Py_ssize_t i = 0; i < product->count; i++) {
        const core_argument *argument = &product->arguments[i];
        views[i] = argument->view;
        char *data = argument->array > RESULT ? inputs->data[argument->array]
                     : outputs                ? outputs->data[RESULT - argument->array]
                                              : NULL;
        views[i].data = data ? data + argument->offset : NULL;
        *(const gemmux_view **)((char *)&matmul + argument->place) = &views[i];
    }
    if (is_gram_matrix(product, &matmul))
        matmul.options.fill = GEMMUX_FILL_MIRRORED;
    return matmul;
}
