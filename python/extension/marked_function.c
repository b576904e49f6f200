#include "markers.h"

/* It needs Python.h before it. */
#include <structmember.h>

/* A decorated function. Unlike a wrapper in Python, it adds no frame to a traceback. */
typedef struct {
  PyObject ob_base;
  PyObject* function;
  Marker marker;
  int binds; /* Whether the function becomes a method when it is an attribute of a class. */
  PyObject* attributes;
  PyObject* weak_references;
} MarkedFunction;

static PyObject* marked_call(PyObject* object, PyObject* args, PyObject* keywords) {
  const MarkedFunction* self = (MarkedFunction*)object;
  if (marker_begin(&self->marker) < 0) return NULL;
  PyObject* result = PyObject_Call(self->function, args, keywords);
  if (result == NULL) {
    jobwatt_end(self->marker.region);
  } else if (marker_end(&self->marker) < 0) {
    Py_CLEAR(result);
  }
  return result;
}

static PyObject* marked_get(PyObject* self, PyObject* instance, PyObject* Py_UNUSED(owner)) {
  if (((MarkedFunction*)self)->binds && instance && instance != Py_None) {
    return PyObject_CallFunctionObjArgs(method_type, self, instance, NULL);
  }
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
  Py_VISIT(Py_TYPE(object));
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
  free_instance(object, PyObject_GC_Del);
}

static PyMethodDef marked_methods[] = {
    {"__reduce__", marked_reduce, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyMemberDef marked_members[] = {
    {"__dict__", T_OBJECT_EX, offsetof(MarkedFunction, attributes), READONLY, NULL},
    {"__dictoffset__", T_PYSSIZET, offsetof(MarkedFunction, attributes), READONLY, NULL},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(MarkedFunction, weak_references), READONLY, NULL},
    {NULL, 0, 0, 0, NULL},
};

static PyType_Slot marked_slots[] = {
    FUNCTION_SLOT(Py_tp_new, refuse_new),
    FUNCTION_SLOT(Py_tp_dealloc, marked_free),
    FUNCTION_SLOT(Py_tp_traverse, marked_traverse),
    FUNCTION_SLOT(Py_tp_call, marked_call),
    FUNCTION_SLOT(Py_tp_descr_get, marked_get),
    FUNCTION_SLOT(Py_tp_repr, marked_repr),
    {Py_tp_methods, marked_methods},
    {Py_tp_members, marked_members},
    {0, NULL},
};

PyType_Spec marked_function_spec = {
    .name = "jobwatt.MarkedFunction",
    .basicsize = sizeof(MarkedFunction),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .slots = marked_slots,
};

PyObject* make_marked_function(PyObject* function, Marker marker, int binds) {
  MarkedFunction* self = (MarkedFunction*)PyType_GenericAlloc(marked_function_type, 0);
  if (self == NULL) return NULL;
  Py_INCREF(function);
  Py_XINCREF(marker.sync);
  self->function = function;
  self->marker = marker;
  self->binds = binds;
  self->attributes = PyDict_New();
  if (self->attributes == NULL) Py_CLEAR(self);
  return (PyObject*)self;
}
