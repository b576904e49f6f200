#include "markers.h"
#include "markers/lib/attach.h"

static int synchronise(const Marker* marker) {
  if (marker->sync == NULL || !is_recorded()) return 0;
  PyObject* result = PyObject_CallObject(marker->sync, NULL);
  Py_XDECREF(result);
  return result ? 0 : -1;
}

int marker_begin(const Marker* marker) {
  follow_ancestors();
  if (!jobwatt_measured()) return 0;
  if (synchronise(marker) < 0) return -1;
  jobwatt_region_begin(marker->region);
  return 0;
}

int marker_end(const Marker* marker) {
  if (!jobwatt_measured()) return 0;
  const int status = synchronise(marker);
  jobwatt_region_end(marker->region);
  return status;
}

typedef struct {
  PyObject ob_base;
  Marker marker;
  PyObject* name; /* Null if it takes the name of the function that it decorates. */
} Region;

static PyObject* region_enter(PyObject* object, PyObject* Py_UNUSED(nothing)) {
  const Region* self = (Region*)object;
  if (self->name == NULL) {
    PyErr_SetString(PyExc_TypeError, "a block needs a name: with jobwatt.region(\"NAME\"):");
    return NULL;
  }
  if (marker_begin(&self->marker) < 0) return NULL;
  Py_INCREF(object);
  return object;
}

static PyObject* region_exit(PyObject* object, PyObject* const* args, Py_ssize_t count) {
  Marker marker = ((Region*)object)->marker;
  /* After an exception a failing sync would only hide it. */
  if (count > 0 && args[0] != Py_None) marker.sync = NULL;
  if (marker_end(&marker) < 0) return NULL;
  Py_RETURN_NONE;
}

/* A generator goes on, inside the regions that it had open; it passes None the first time.
 * Returns the depth of this region on the thread, or 0 if nothing is measured. */
static PyObject* region_resume(PyObject* object, PyObject* inner) {
  const Marker* marker = &((Region*)object)->marker;
  follow_ancestors();
  if (!jobwatt_measured()) return PyLong_FromLong(0);
  if (synchronise(marker) < 0) return NULL;
  (inner == Py_None ? jobwatt_region_begin : jobwatt_region_resume)(marker->region);
  const unsigned depth = jobwatt_depth();
  for (Py_ssize_t i = inner == Py_None ? 0 : PyList_Size(inner); i > 0; --i) {
    jobwatt_region_resume((jobwatt_region){(uint32_t)PyLong_AsLong(PyList_GetItem(inner, i - 1))});
  }
  return PyLong_FromUnsignedLong(depth);
}

/* A generator waits. The regions that it has open go to the list, the innermost first. */
static PyObject* region_suspend(PyObject* object, PyObject* args) {
  const Marker* marker = &((Region*)object)->marker;
  unsigned depth = 0;
  PyObject* inner = NULL;
  int has_failed = 0;
  if (!PyArg_ParseTuple(args, "IOp", &depth, &inner, &has_failed)) return NULL;
  int status = has_failed ? 0 : synchronise(marker);
  while (jobwatt_depth() > depth) {
    const jobwatt_region region = jobwatt_innermost();
    jobwatt_region_end(region);
    PyObject* id = status == 0 ? PyLong_FromUnsignedLong(region.id) : NULL;
    status = id ? PyList_Append(inner, id) : -1;
    Py_XDECREF(id);
  }
  if (depth > 0) jobwatt_end(marker->region);
  if (status < 0) return NULL;
  Py_RETURN_NONE;
}

static PyObject* new_region(PyObject* name, PyObject* sync);

static PyObject* region_or_named(PyObject* object, PyObject* name) {
  const Region* self = (Region*)object;
  return new_region(self->name ? self->name : name, self->marker.sync);
}

static PyObject* region_mark(PyObject* self, PyObject* args) {
  PyObject* function = NULL;
  int binds = 0;
  if (!PyArg_ParseTuple(args, "Op", &function, &binds)) return NULL;
  return make_marked_function(function, ((Region*)self)->marker, binds);
}

static PyObject* decorate(PyObject* region, PyObject* function) {
  PyObject* wrapping = PyImport_ImportModule("jobwatt._wrapping");
  if (wrapping == NULL) return NULL;
  PyObject* marked = PyObject_CallMethod(wrapping, "mark", "OO", function, region);
  Py_DECREF(wrapping);
  return marked;
}

static PyObject* region_call(PyObject* self, PyObject* args, PyObject* keywords) {
  static char* names[] = {"", NULL};
  PyObject* function = NULL;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "O:region", names, &function)) return NULL;
  return decorate(self, function);
}

static int region_traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(((Region*)self)->marker.sync);
  return 0;
}

static void region_free(PyObject* object) {
  Region* self = (Region*)object;
  PyObject_GC_UnTrack(object);
  Py_XDECREF(self->marker.sync);
  Py_XDECREF(self->name);
  free_instance(object, PyObject_GC_Del);
}

/* Handles mean nothing in another program, so a pickle holds the call that makes one. */
static PyObject* region_reduce(PyObject* object, PyObject* Py_UNUSED(nothing)) {
  const Region* self = (Region*)object;
  PyObject* wrapping = PyImport_ImportModule("jobwatt._wrapping");
  if (wrapping == NULL) return NULL;
  PyObject* remake = PyObject_GetAttrString(wrapping, "remake_region");
  Py_DECREF(wrapping);
  return Py_BuildValue("N(OO)", remake, self->name ? self->name : Py_None,
                       self->marker.sync ? self->marker.sync : Py_None);
}

static PyMethodDef region_methods[] = {
    {"__enter__", region_enter, METH_NOARGS, NULL},
    {"__exit__", (PyCFunction)(void (*)(void))region_exit, METH_FASTCALL, NULL},
    {"__reduce__", region_reduce, METH_NOARGS, NULL},
    {"_or_named", region_or_named, METH_O, NULL},
    {"_resume", region_resume, METH_O, NULL},
    {"_suspend", region_suspend, METH_VARARGS, NULL},
    {"_mark", region_mark, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot region_slots[] = {
    {Py_tp_doc, "What jobwatt.region() returns. Any number of threads and calls may share one."},
    FUNCTION_SLOT(Py_tp_new, refuse_new),
    FUNCTION_SLOT(Py_tp_dealloc, region_free),
    FUNCTION_SLOT(Py_tp_traverse, region_traverse),
    FUNCTION_SLOT(Py_tp_call, region_call),
    {Py_tp_methods, region_methods},
    {0, NULL},
};

PyType_Spec region_spec = {
    .name = "jobwatt.Region",
    .basicsize = sizeof(Region),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
    .slots = region_slots,
};

static PyObject* new_region(PyObject* name, PyObject* sync) {
  const char* text = name ? name_text(name) : NULL;
  if (name && text == NULL) return NULL;
  Region* self = PyObject_GC_New(Region, region_type);
  if (self == NULL) return NULL;
  Py_XINCREF(name);
  Py_XINCREF(sync);
  self->name = name;
  self->marker = (Marker){text ? jobwatt_region_get(text) : (jobwatt_region){0}, sync};
  if (sync) PyObject_GC_Track(self);
  return (PyObject*)self;
}

/* A block in a loop asks for the same region each time, and a region never changes. */
static PyObject* shared_region(PyObject* name) {
  enum { most_kept = 1024 };
  PyObject* region = PyDict_GetItemWithError(regions_by_name, name);
  if (region || PyErr_Occurred()) {
    Py_XINCREF(region);
    return region;
  }
  region = new_region(name, NULL);
  if (region && PyDict_Size(regions_by_name) < most_kept) {
    Py_INCREF(region); /* Without the GIL, another thread may replace it while a third reads it. */
    if (PyDict_SetItem(regions_by_name, name, region) < 0) return NULL;
  }
  return region;
}

PyObject* make_region(PyObject* Py_UNUSED(module), PyObject* const* args, Py_ssize_t count,
                      PyObject* keywords) {
  const Py_ssize_t named = keywords ? PyTuple_Size(keywords) : 0;
  if (count > 1 || named > 1 ||
      (named == 1 && PyUnicode_CompareWithASCIIString(PyTuple_GetItem(keywords, 0), "sync") != 0)) {
    PyErr_SetString(PyExc_TypeError, "jobwatt.region takes a name or a function, and sync=");
    return NULL;
  }
  PyObject* sync = named == 1 && args[count] != Py_None ? args[count] : NULL;
  if (sync && !PyCallable_Check(sync)) {
    return PyErr_Format(PyExc_TypeError, "sync must be a function to call, not %R", sync);
  }
  PyObject* target = count == 1 && args[0] != Py_None ? args[0] : NULL;
  if (target && sync == NULL && PyUnicode_CheckExact(target)) return shared_region(target);
  if (target == NULL || PyUnicode_Check(target)) return new_region(target, sync);

  PyObject* unnamed = new_region(NULL, sync);
  PyObject* marked = unnamed ? decorate(unnamed, target) : NULL;
  Py_XDECREF(unnamed);
  return marked;
}
