"""A DLPack producer of no framework, which counts what happens to its capsules."""

import ctypes
from ctypes import c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p

Callback = ctypes.CFUNCTYPE(None, c_void_p)
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, Callback)(("PyCapsule_New", ctypes.pythonapi))
has_name = ctypes.PYFUNCTYPE(ctypes.c_int, c_void_p, c_char_p)(("PyCapsule_IsValid", ctypes.pythonapi))


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


Sizes = ctypes.POINTER(c_int64)
Tensor = structure(
    data=c_void_p,
    device=c_int32 * 2,
    rank=c_int32,
    code=c_uint8,
    bits=c_uint8,
    lanes=c_uint16,
    shape=Sizes,
    strides=Sizes,
    byte_offset=c_uint64,
)
Unversioned = structure(tensor=Tensor, manager=c_void_p, deleter=Callback)
Versioned = structure(version=c_uint32 * 2, manager=c_void_p, deleter=Callback, flags=c_uint64, tensor=Tensor)

producers = []  # their callbacks must outlast their capsules


class Producer:
    """Exports a C-ordered NumPy array, with no strides, and from an address before its first element."""

    def __init__(self, array, versioned=True, dlpack_device=(1, 0), address=None):
        producers.append(self)
        self.array, self.versioned, self.dlpack_device = array, versioned, dlpack_device
        self.exported, self.deleted, self.streams = 0, 0, []
        self.name = b"dltensor_versioned" if versioned else b"dltensor"
        self.deleter, self.destructor = Callback(self.delete), Callback(self.destroy)
        code, shape = {"i": 0, "u": 1, "f": 2}[array.dtype.kind], (c_int64 * array.ndim)(*array.shape)
        data = (address or array.ctypes.data) - 64
        tensor = Tensor(data, dlpack_device, array.ndim, code, 8 * array.itemsize, 1, shape, None, 64)
        managed = Versioned(version=(1, 0)) if versioned else Unversioned()
        managed.tensor, managed.deleter = tensor, self.deleter
        self.managed = managed

    def delete(self, managed):
        self.deleted += 1

    def destroy(self, capsule):
        if has_name(capsule, self.name):
            self.delete(None)

    def __dlpack_device__(self):
        return self.dlpack_device

    def __dlpack__(self, *, stream=None, **newer):
        if newer and not self.versioned:
            raise TypeError("unexpected keyword argument")
        self.exported += 1
        self.streams.append(stream)
        return new_capsule(ctypes.addressof(self.managed), self.name, self.destructor)
