#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <jobwatt/jobwatt.h>
#include <stddef.h>

extern PyTypeObject counter_type;
extern PyTypeObject marked_function_type;
extern PyTypeObject region_type;
extern PyTypeObject worker_type;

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

PyObject* make_marked_function(PyObject* function, Marker marker);
PyObject* make_region(PyObject* module, PyObject* const* args, Py_ssize_t count,
                      PyObject* keywords);
