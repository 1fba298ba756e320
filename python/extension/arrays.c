/* Borrows arrays through DLPack. A capsule is held but never renamed, so its own destructor runs the deleter, once. */
#include "python/extension/dlpack.h"
#include "python/extension/extension.h"

enum { ABSENT = -1, FIELDS = 7, MOST_WORDS = MOST_ARRAYS * (FIELDS + 2 * GEMMUX_MAX_LEAVES) };

/* Everything about the arrays but their addresses. _arrays.py reads it. */
typedef struct signature {
    Py_ssize_t length;
    int64_t words[MOST_WORDS];
} signature;

typedef struct borrowed {
    dlpack_tensor tensor;
    uint64_t flags;
    const dlpack_exchange *exchange;
} borrowed;

static bool read_capsule(PyObject *capsule, borrowed *array)
{
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        array->tensor = ((const dlpack_unversioned *)PyCapsule_GetPointer(capsule, "dltensor"))->tensor;
        return true;
    }
    const dlpack_versioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (!managed || managed->major != DLPACK_MAJOR) {
        PyErr_SetString(PyExc_BufferError, "its capsule is used up, or is not of DLPack 0 or 1");
        return false;
    }
    array->tensor = managed->tensor;
    array->flags = managed->flags;
    return true;
}

static bool read_through_exchange(PyObject *object, borrowed *array)
{
    static PyObject *attribute;
    if (!attribute && !(attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__")))
        return false;
    PyObject *capsule = PyObject_GetAttr((PyObject *)Py_TYPE(object), attribute);
    array->exchange = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    if (!array->exchange || array->exchange->major != DLPACK_MAJOR || !array->exchange->describe) {
        PyErr_SetString(PyExc_BufferError, "it is no capsule, and has no C exchange API of DLPack 1");
        return false;
    }
    return array->exchange->describe(object, &array->tensor) == 0;
}

static bool read_array(PyObject *object, borrowed *array)
{
    int code = 0;
    const bool is_retyped = PyTuple_CheckExact(object);
    if (is_retyped && !PyArg_ParseTuple(object, "Oi", &object, &code))
        return false;
    if (!(PyCapsule_CheckExact(object) ? read_capsule(object, array) : read_through_exchange(object, array)))
        return false;
    if (is_retyped)
        array->tensor.code = (uint8_t)code;
    if (array->tensor.rank >= 0 && array->tensor.rank <= GEMMUX_MAX_LEAVES)
        return true;
    PyErr_Format(PyExc_BufferError, "it has %d axes, but the limit is %d", array->tensor.rank, GEMMUX_MAX_LEAVES);
    return false;
}

static void sign(signature *to, const borrowed *array)
{
    const dlpack_tensor *tensor = &array->tensor;
    const bool is_writable = !(array->flags & (DLPACK_READ_ONLY | DLPACK_IS_COPY));
    const int64_t fields[FIELDS] = { tensor->rank,        tensor->code,      tensor->bits, tensor->lanes,
                                     tensor->device_type, tensor->device_id, is_writable };
    int64_t *shape = mempcpy(to->words + to->length, fields, sizeof fields), *strides = shape + tensor->rank;
    uint64_t dense_stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        shape[axis] = tensor->shape[axis];
        strides[axis] = tensor->strides ? tensor->strides[axis] : (int64_t)dense_stride;
        dense_stride *= (uint64_t)shape[axis];
    }
    to->length += FIELDS + 2 * tensor->rank;
}

static bool read_arrays(core_arrays *arrays, signature *signed_as)
{
    const Py_ssize_t count = PyTuple_Size(arrays->owners);
    if (count > MOST_ARRAYS)
        PyErr_Format(PyExc_ValueError, "there are %zd arrays, but the limit is %d", count, MOST_ARRAYS);
    if (count < 0 || count > MOST_ARRAYS)
        return false;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *object = PyTuple_GetItem(arrays->owners, i);
        borrowed array = { 0 };
        if (object == Py_None) {
            signed_as->words[signed_as->length++] = ABSENT;
            continue;
        }
        if (!read_array(object, &array))
            return false;
        const dlpack_tensor *tensor = &array.tensor;
        if (i == 0 && array.exchange && tensor->device_type == DLPACK_CUDA &&
            array.exchange->current_stream(tensor->device_type, tensor->device_id, &arrays->stream) != 0)
            return false;
        arrays->data[i] = tensor->data ? tensor->data + tensor->byte_offset : NULL;
        sign(signed_as, &array);
    }
    return true;
}

static void release_arrays(PyObject *capsule)
{
    core_arrays *arrays = PyCapsule_GetPointer(capsule, ARRAYS_CAPSULE);
    Py_DECREF(arrays->owners);
    PyMem_Free(arrays);
}

PyObject *core_borrow(PyObject *module, PyObject *const *args, Py_ssize_t count)
{
    (void)module;
    if (!core_has_arguments(count, 2))
        return NULL;
    void *stream = args[1] == Py_None ? NULL : PyLong_AsVoidPtr(args[1]);
    if (PyErr_Occurred())
        return NULL;
    core_arrays *arrays = PyMem_Calloc(1, sizeof *arrays);
    if (!arrays)
        return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(arrays, ARRAYS_CAPSULE, release_arrays);
    if (!capsule) {
        PyMem_Free(arrays);
        return NULL;
    }
    arrays->owners = Py_NewRef(args[0]);
    arrays->stream = stream;

    signature signed_as;
    signed_as.length = 0;
    if (!read_arrays(arrays, &signed_as)) {
        Py_DECREF(capsule);
        return NULL;
    }
    return Py_BuildValue("Ny#", capsule, signed_as.words, signed_as.length * (Py_ssize_t)sizeof(int64_t));
}
