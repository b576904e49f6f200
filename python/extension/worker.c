#include "markers.h"

typedef struct {
  PyObject ob_base;
  jobwatt_worker worker;
} Worker;

static PyObject* worker_new(PyTypeObject* class, PyObject* args, PyObject* keywords) {
  static char* names[] = {"core", NULL};
  int core = -1;
  if (!PyArg_ParseTupleAndKeywords(args, keywords, "|i:Worker", names, &core)) return NULL;
  Worker* self = PyObject_New(Worker, class);
  if (self) self->worker = jobwatt_worker_register(core);
  return (PyObject*)self;
}

static PyObject* worker_poll(PyObject* self, PyObject* Py_UNUSED(nothing)) {
  const jobwatt_worker worker = ((Worker*)self)->worker;
  if (jobwatt_worker_is_asked(worker)) {
    PyThreadState* thread = PyEval_SaveThread();
    jobwatt_worker_poll(worker);
    PyEval_RestoreThread(thread);
  }
  Py_RETURN_NONE;
}

static void let_go(Worker* self) {
  jobwatt_worker_unregister(self->worker);
  self->worker.asked = NULL;
}

static PyObject* worker_unregister(PyObject* self, PyObject* Py_UNUSED(nothing)) {
  let_go((Worker*)self);
  Py_RETURN_NONE;
}

static void worker_free(PyObject* self) {
  let_go((Worker*)self);
  free_instance(self, PyObject_Free);
}

static PyMethodDef worker_methods[] = {
    {"poll", worker_poll, METH_NOARGS,
     "poll($self, /)\n--\n\nCall between tasks. It returns at once, unless the worker is parked."},
    {"unregister", worker_unregister, METH_NOARGS,
     "unregister($self, /)\n--\n\nEnd steering, from any thread; a parked worker wakes."},
    {NULL, NULL, 0, NULL},
};

static PyType_Slot worker_slots[] = {
    {Py_tp_doc,
     "Worker(core=-1)\n--\n\n"
     "A thread that \"jobwatt control\" can park. -1 takes the lowest free number."},
    FUNCTION_SLOT(Py_tp_new, worker_new),
    FUNCTION_SLOT(Py_tp_dealloc, worker_free),
    {Py_tp_methods, worker_methods},
    {0, NULL},
};

PyType_Spec worker_spec = {
    .name = "jobwatt.Worker",
    .basicsize = sizeof(Worker),
    .flags = Py_TPFLAGS_DEFAULT,
    .slots = worker_slots,
};
