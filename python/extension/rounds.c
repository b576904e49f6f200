/* Gives this process's markers to the rounds that it measures, and to those of its ancestors.
 *
 * The workers of a pool may be older than the round, so no variable can tell them of it. Instead
 * each process lists its open rounds in shared memory, which its descendants look at as they mark.
 */
#include "markers.h"

/* These come after Python.h, which chooses the features of the C library. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "markers/lib/attach.h"
#include "markers/shm/kept_descriptors.h"

enum { longest_sampler = 256, most_ancestors = 8 };

/* A round's place in it is its handle, and a free place has an empty `sampler`. */
typedef struct {
  atomic_uint changes;
  struct {
    char sampler[longest_sampler];
    char folder[PATH_MAX];
  } rounds[JOBWATT_MOST_ATTACHED];
} RoundList;

/* A list, and those of its rounds that have this process's markers. */
typedef struct {
  RoundList* list;
  atomic_uint changes_seen;
  struct {
    char sampler[longest_sampler];
    int handle;
  } attached[JOBWATT_MOST_ATTACHED];
} Attachments;

static Attachments own;
static int own_descriptor = -1;
static ino_t own_inode;
static Attachments ancestors[most_ancestors];
static atomic_int ancestor_count;
static pthread_mutex_t following = PTHREAD_MUTEX_INITIALIZER;
static atomic_int samplers;

static void copy_text(char* to, const char* from, size_t room) {
  const size_t length = strnlen(from, room - 1);
  memcpy(to, from, length);
  to[length] = '\0';
}

/* A name that was read while it changed leads nowhere, and is put right after that change. */
static void follow(Attachments* ancestor) {
  const unsigned changes = ancestor->list->changes;
  for (int place = 0; place < JOBWATT_MOST_ATTACHED; ++place) {
    char sampler[longest_sampler];
    copy_text(sampler, ancestor->list->rounds[place].sampler, sizeof sampler);
    char* known = ancestor->attached[place].sampler;
    int* handle = &ancestor->attached[place].handle;
    if (strcmp(known, sampler) == 0) continue;
    if (known[0] != '\0') {
      jobwatt_detach(*handle);
      --samplers;
    }
    int has_marked = 0;
    *handle = sampler[0] == '\0' ? -1 : jobwatt_attach(sampler, &has_marked);
    if (*handle >= 0) ++samplers;
    copy_text(known, *handle >= 0 ? sampler : "", longest_sampler);
  }
  ancestor->changes_seen = changes;
}

void follow_ancestors(void) {
  for (int i = 0; i < ancestor_count; ++i) {
    if (ancestors[i].changes_seen == ancestors[i].list->changes) continue;
    pthread_mutex_lock(&following);
    follow(&ancestors[i]);
    pthread_mutex_unlock(&following);
  }
}

int is_recorded(void) {
  follow_ancestors();
  return samplers > 0 && jobwatt_measured();
}

static RoundList* map_list(int descriptor, int access) {
  struct stat file;
  if (fstat(descriptor, &file) != 0 || file.st_size != sizeof(RoundList)) return NULL;
  void* list = mmap(NULL, sizeof(RoundList), access, MAP_SHARED, descriptor, 0);
  return list == MAP_FAILED ? NULL : list;
}

/* Without one, only the workers that start inside a round are heard. */
static void make_own_list(void) {
  const int made = memfd_create("jobwatt-rounds", MFD_CLOEXEC);
  if (made < 0) return;
  struct stat file;
  if (fstat(made, &file) == 0 && ftruncate(made, sizeof(RoundList)) == 0) {
    own.list = map_list(made, PROT_READ | PROT_WRITE);
    own_descriptor = fcntl(made, F_DUPFD_CLOEXEC, JOBWATT_FIRST_KEPT_DESCRIPTOR);
    own_inode = file.st_ino;
  }
  close(made);
}

static void add_ancestor(const Attachments* ancestor) {
  if (ancestor->list == NULL || ancestor_count == most_ancestors) return;
  ancestors[ancestor_count] = *ancestor;
  ancestors[ancestor_count].changes_seen = ancestor->list->changes - 1;
  ++ancestor_count;
}

static PyObject* follow_list(PyObject* Py_UNUSED(module), PyObject* args) {
  int descriptor = -1;
  if (!PyArg_ParseTuple(args, "i", &descriptor)) return NULL;
  add_ancestor(&(Attachments){.list = map_list(descriptor, PROT_READ)});
  Py_RETURN_NONE;
}

/* The library has kept the parent's rounds attached, and they are now an ancestor's. */
static PyObject* after_fork(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(nothing)) {
  pthread_mutex_init(&following, NULL);
  add_ancestor(&own);
  own = (Attachments){.list = NULL};
  /* The program may have closed it, and opened something else under its number. */
  struct stat file;
  if (fstat(own_descriptor, &file) == 0 && file.st_ino == own_inode) close(own_descriptor);
  own_descriptor = -1;
  make_own_list();
  Py_RETURN_NONE;
}

static void announce(int handle, const char* sampler, const char* folder) {
  copy_text(own.attached[handle].sampler, sampler, longest_sampler);
  own.attached[handle].handle = handle;
  if (own.list == NULL) return;
  copy_text(own.list->rounds[handle].folder, folder, PATH_MAX);
  copy_text(own.list->rounds[handle].sampler, sampler, longest_sampler);
  ++own.list->changes;
}

static PyObject* attach(PyObject* Py_UNUSED(module), PyObject* args) {
  const char* sampler = NULL;
  const char* folder = NULL;
  if (!PyArg_ParseTuple(args, "sy", &sampler, &folder)) return NULL;
  int has_marked = 0;
  const int handle = jobwatt_attach(sampler, &has_marked);
  if (handle < 0) Py_RETURN_NONE;
  ++samplers;
  announce(handle, sampler, folder);
  return Py_BuildValue("iN", handle, PyBool_FromLong(has_marked));
}

static PyObject* detach(PyObject* Py_UNUSED(module), PyObject* number) {
  const int handle = (int)PyLong_AsLong(number);
  announce(handle, "", "");
  jobwatt_detach(handle);
  --samplers;
  Py_RETURN_NONE;
}

static PyObject* ancestors_runs(PyObject* Py_UNUSED(module), PyObject* Py_UNUSED(nothing)) {
  PyObject* folders = PyList_New(0);
  for (int i = 0; folders && i < ancestor_count * JOBWATT_MOST_ATTACHED; ++i) {
    const RoundList* list = ancestors[i / JOBWATT_MOST_ATTACHED].list;
    const int place = i % JOBWATT_MOST_ATTACHED;
    const char* text = list->rounds[place].folder;
    if (list->rounds[place].sampler[0] == '\0' || text[0] == '\0') continue;
    PyObject* folder = PyUnicode_DecodeFSDefaultAndSize(text, (Py_ssize_t)strnlen(text, PATH_MAX));
    if (folder == NULL || PyList_Append(folders, folder) < 0) Py_CLEAR(folders);
    Py_XDECREF(folder);
  }
  return folders;
}

static PyMethodDef round_functions[] = {
    {"_attach", attach, METH_VARARGS, NULL},
    {"_detach", detach, METH_O, NULL},
    {"_follow", follow_list, METH_VARARGS, NULL},
    {"_after_fork", after_fork, METH_NOARGS, NULL},
    {"_ancestors_runs", ancestors_runs, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

int add_rounds(PyObject* module) {
  jobwatt_allow_attaching();
  samplers = jobwatt_measured();
  make_own_list();
  return PyModule_AddFunctions(module, round_functions) == 0 &&
         PyModule_AddIntMacro(module, JOBWATT_FIRST_KEPT_DESCRIPTOR) == 0;
}
