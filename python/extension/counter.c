#include "markers.h"

typedef struct {
  PyObject ob_base;
  jobwatt_counter counter;
  jobwatt_type type;
  PyObject* name;
} Counter;

static const char* const type_names[] = {"int32", "int64", "float", "double"};

static PyObject* counter_new(PyTypeObject* class, PyObject* args, PyObject* keywords) {
  static char* names[] = {"name", "type", NULL};
  PyObject* name = NULL;
  const char* type_name = type_names[JOBWATT_DOUBLE];
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "U|s:Counter", names, &name, &type_name)) {
    return NULL;
  }
  int type = JOBWATT_INT32;
  while (type <= JOBWATT_DOUBLE && strcmp(type_names[type], type_name) != 0) ++type;
  if (type > JOBWATT_DOUBLE) {
    return PyErr_Format(PyExc_ValueError, "type must be int32, int64, float or double, not '%s'",
                        type_name);
  }
  const char* text = name_text(name);
  Counter* self = text ? PyObject_New(Counter, class) : NULL;
  if (self == NULL) return NULL;
  Py_INCREF(name);
  self->name = name;
  self->type = (jobwatt_type)type;
  self->counter = jobwatt_counter_get(text, self->type);
  return (PyObject*)self;
}

static void counter_free(PyObject* self) {
  Py_DECREF(((Counter*)self)->name);
  free_instance(self, PyObject_Free);
}

/* Integers, NumPy's included, are added exactly while they fit in 64 bits. */
static int add_if_whole(const Counter* self, PyObject* amount) {
  if (!PyIndex_Check(amount)) return 0;
  int overflow = 0;
  const long long whole = PyLong_AsLongLongAndOverflow(amount, &overflow);
  if (overflow != 0 || (whole == -1 && PyErr_Occurred())) {
    PyErr_Clear(); /* An array of one real claims to be an index, and then refuses. */
    return 0;
  }
  jobwatt_add_i64(self->counter, whole);
  return 1;
}

static PyObject* counter_add(PyObject* object, PyObject* const* args, Py_ssize_t count) {
  const Counter* self = (Counter*)object;
  if (count > 1) return PyErr_Format(PyExc_TypeError, "add takes one amount, not %zd", count);
  follow_ancestors();
  if (count == 0) {
    jobwatt_add_i64(self->counter, 1);
  } else if (!add_if_whole(self, args[0])) {
    const double amount = PyFloat_AsDouble(args[0]);
    if (amount == -1 && PyErr_Occurred()) return NULL;
    jobwatt_add(self->counter, amount);
  }
  Py_RETURN_NONE;
}

static PyObject* counter_set(PyObject* self, PyObject* number) {
  const double value = PyFloat_AsDouble(number);
  if (value == -1 && PyErr_Occurred()) return NULL;
  follow_ancestors();
  jobwatt_set(((Counter*)self)->counter, value);
  Py_RETURN_NONE;
}

static PyObject* counter_reduce(PyObject* object, PyObject* Py_UNUSED(nothing)) {
  const Counter* self = (Counter*)object;
  return Py_BuildValue("O(Os)", Py_TYPE(object), self->name, type_names[self->type]);
}

static PyMethodDef counter_methods[] = {
    {"add", (PyCFunction)(void (*)(void))counter_add, METH_FASTCALL,
     "add($self, amount=1, /)\n--\n\nAdd to the total."},
    {"set", counter_set, METH_O,
     "set($self, value, /)\n--\n\nNote a value, for the last, the mean and the maximum."},
    {"__reduce__", counter_reduce, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot counter_slots[] = {
    {Py_tp_doc,
     "Counter(name, type='double')\n--\n\n"
     "A measure of the program's work, named \"namespace:function:property\"."},
    FUNCTION_SLOT(Py_tp_new, counter_new),
    FUNCTION_SLOT(Py_tp_dealloc, counter_free),
    {Py_tp_methods, counter_methods},
    {0, NULL},
};

PyType_Spec counter_spec = {
    .name = "jobwatt.Counter",
    .basicsize = sizeof(Counter),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = counter_slots,
};
