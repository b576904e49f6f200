#include "markers.h"

PyTypeObject* marked_function_type;
PyTypeObject* region_type;
PyObject* method_type;
PyObject* regions_by_name;

const char* name_text(PyObject* name) {
  // Not "s#": built with the headers of Python 3.13, that format fails under older Pythons.
  const char* text = "";
  const int has_null =
      PyUnicode_Check(name) && PyUnicode_FindChar(name, 0, 0, PY_SSIZE_T_MAX, 1) >= 0;
  if (!has_null && !PyArg_Parse(name, "s", &text)) return NULL;
  if (text[0] == '\0') {
    PyErr_Format(PyExc_ValueError, "a name cannot be empty or hold a null character: %R", name);
    return NULL;
  }
  return text;
}

void free_instance(PyObject* object, void (*release)(void*)) {
  PyTypeObject* type = Py_TYPE(object);
  release(object);
  Py_DECREF(type);
}

PyObject* refuse_new(PyTypeObject* class, PyObject* Py_UNUSED(args),
                     PyObject* Py_UNUSED(keywords)) {
  return PyErr_Format(PyExc_TypeError, "call jobwatt.region to make a %R", class);
}

static PyObject* measured(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(nothing)) {
  return PyBool_FromLong(is_recorded());
}

static PyMethodDef module_functions[] = {
    {"region", (PyCFunction)(void (*)(void))make_region, METH_FASTCALL | METH_KEYWORDS,
     "Mark a function, or the block of a with statement, as a region.\n\n"
     "    @jobwatt.region\n"
     "    @jobwatt.region(\"solve\")\n"
     "    with jobwatt.region(\"step\", sync=torch.cuda.synchronize):\n\n"
     "While the program is measured, sync is called before the region begins and before it\n"
     "ends, so that work which was queued on a device falls in the region that queued it."},
    {"measured", measured, METH_NOARGS, "measured()\n--\n\nWhether markers are being recorded."},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef module_definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "jobwatt._markers",
    .m_size = -1,
    .m_methods = module_functions,
};

/* The type stays for as long as the process does. */
static PyTypeObject* add_type(PyObject* module, PyType_Spec* spec) {
  PyObject* type = PyType_FromSpec(spec);
  if (type && PyObject_SetAttrString(module, strchr(spec->name, '.') + 1, type) < 0) Py_CLEAR(type);
  return (PyTypeObject*)type;
}

static int add_types(PyObject* module) {
  PyObject* types = PyImport_ImportModule("types");
  if (types == NULL) return 0;
  method_type = PyObject_GetAttrString(types, "MethodType");
  Py_DECREF(types);
  if (method_type == NULL) return 0;
  marked_function_type = add_type(module, &marked_function_spec);
  if (marked_function_type == NULL) return 0;
  region_type = add_type(module, &region_spec);
  return region_type && add_type(module, &counter_spec) && add_type(module, &worker_spec);
}

// NOLINTNEXTLINE(misc-use-internal-linkage): Python looks it up
PyMODINIT_FUNC PyInit__markers(void) {
  PyObject* module = PyModule_Create(&module_definition);
  if (module == NULL) return NULL;
  regions_by_name = PyDict_New();
  if (regions_by_name == NULL || !add_types(module) || !add_rounds(module)) {
    Py_DECREF(module);
    return NULL;
  }
#ifdef Py_GIL_DISABLED
  PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED); /* Our objects need no lock. */
#endif
  return module;
}
