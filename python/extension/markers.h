#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <jobwatt/jobwatt.h>
#include <stddef.h>
#include <string.h>

/* It joined the limited API in Python 3.10, with the value and meaning that it has in 3.9. */
#ifndef METH_FASTCALL
#define METH_FASTCALL 0x0080
#endif

/* A type's slots hold functions as void pointers, which POSIX allows and ISO C does not. */
#define FUNCTION_SLOT(slot, function) {slot, __extension__(void*)(function)}

extern PyType_Spec counter_spec;
extern PyType_Spec marked_function_spec;
extern PyType_Spec region_spec;
extern PyType_Spec worker_spec;

/* These are set when the module is imported. */
extern PyTypeObject* marked_function_type;
extern PyTypeObject* region_type;
extern PyObject* method_type;
extern PyObject* regions_by_name;

/* Frees an object with `release`, and drops its reference to its type. */
void free_instance(PyObject* object, void (*release)(void*));

/* The constructor of a type whose objects come from jobwatt.region alone. */
PyObject* refuse_new(PyTypeObject* class, PyObject* args, PyObject* keywords);

/* Adds the functions that attach samplers. False with an exception. */
int add_rounds(PyObject* module);

/* Call it before a marker: an ancestor may have begun to measure. */
void follow_ancestors(void);

/* Whether any sampler records the markers now. The library may go on between rounds. */
int is_recorded(void);

/* A region, and the function that waits for a device before each of its edges. */
typedef struct {
  jobwatt_region region;
  PyObject* sync; /* May be null. */
} Marker;

/* These return -1 with an exception if `sync` raised one. The region ends even so. */
int marker_begin(const Marker* marker);
int marker_end(const Marker* marker);

/* Null with an exception unless `name` is a string that can be a name. */
const char* name_text(PyObject* name);

PyObject* make_marked_function(PyObject* function, Marker marker, int binds);
PyObject* make_region(PyObject* module, PyObject* const* args, Py_ssize_t count,
                      PyObject* keywords);
