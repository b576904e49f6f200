#include "markers.h"

/* A decorated function. It forwards its arguments as they lie, and adds no frame to a traceback. */
typedef struct {
  PyObject ob_base;
  vectorcallfunc call;
  PyObject* function;
  Marker marker;
  PyObject* attributes;
  PyObject* weak_references;
} MarkedFunction;

static PyObject* marked_call(PyObject* object, PyObject* const* args, size_t count,
                             PyObject* keywords) {
  const MarkedFunction* self = (MarkedFunction*)object;
  if (marker_begin(&self->marker) < 0) return NULL;
  PyObject* result = PyObject_Vectorcall(self->function, args, count, keywords);
  if (result == NULL) {
    jobwatt_end(self->marker.region);
  } else if (marker_end(&self->marker) < 0) {
    Py_CLEAR(result);
  }
  return result;
}

/* Binds to an instance as the function itself would. */
static PyObject* marked_get(PyObject* self, PyObject* instance, PyObject* Py_UNUSED(owner)) {
  const int binds = Py_TYPE(((MarkedFunction*)self)->function)->tp_descr_get != NULL &&
                    !PyMethod_Check(((MarkedFunction*)self)->function);
  if (binds && instance && instance != Py_None) return PyMethod_New(self, instance);
  Py_INCREF(self);
  return self;
}

static PyObject* marked_repr(PyObject* self) {
  return PyUnicode_FromFormat("<jobwatt.region of %R>", ((MarkedFunction*)self)->function);
}

/* By name, as functions are pickled, so that multiprocessing can send it. */
static PyObject* marked_reduce(PyObject* self, PyObject* Py_UNUSED(nothing)) {
  return PyObject_GetAttrString(self, "__qualname__");
}

static int marked_traverse(PyObject* object, visitproc visit, void* arg) {
  const MarkedFunction* self = (MarkedFunction*)object;
  Py_VISIT(self->function);
  Py_VISIT(self->marker.sync);
  Py_VISIT(self->attributes);
  return 0;
}

static void marked_free(PyObject* object) {
  MarkedFunction* self = (MarkedFunction*)object;
  PyObject_GC_UnTrack(object);
  if (self->weak_references) PyObject_ClearWeakRefs(object);
  Py_XDECREF(self->function);
  Py_XDECREF(self->marker.sync);
  Py_XDECREF(self->attributes);
  PyObject_GC_Del(object);
}

static PyMethodDef marked_methods[] = {
    {"__reduce__", marked_reduce, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyGetSetDef marked_properties[] = {
    {"__dict__", PyObject_GenericGetDict, PyObject_GenericSetDict, NULL, NULL},
    {NULL, NULL, NULL, NULL, NULL},
};

PyTypeObject marked_function_type = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "jobwatt.MarkedFunction",
    .tp_basicsize = sizeof(MarkedFunction),
    .tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL,
    .tp_vectorcall_offset = offsetof(MarkedFunction, call),
    .tp_dictoffset = offsetof(MarkedFunction, attributes),
    .tp_weaklistoffset = offsetof(MarkedFunction, weak_references),
    .tp_dealloc = marked_free,
    .tp_traverse = marked_traverse,
    .tp_call = PyVectorcall_Call,
    .tp_descr_get = marked_get,
    .tp_repr = marked_repr,
    .tp_methods = marked_methods,
    .tp_getset = marked_properties,
};

PyObject* make_marked_function(PyObject* function, Marker marker) {
  MarkedFunction* self = (MarkedFunction*)PyType_GenericAlloc(&marked_function_type, 0);
  if (self == NULL) return NULL;
  Py_INCREF(function);
  Py_XINCREF(marker.sync);
  self->call = marked_call;
  self->function = function;
  self->marker = marker;
  return (PyObject*)self;
}
