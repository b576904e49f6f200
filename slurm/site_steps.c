#include "site_steps.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reaped.h"

enum { answer_patience_ms = 1000, longest_text = 4096, most_statuses = 512 };
static const uint32_t extern_step = 0xfffffffc;

// slurmstepd reaps the tasks, so the kernel adds to its account every process below them.
static struct {
  bool tried;
  int keeper;
  bool reaps_orphans;
  struct rusage used_before;
  io_bytes io_before;
  io_bytes io_after;
  uint32_t tasks_left;
  int statuses[most_statuses];
  int status_count;
} step = {.keeper = -1};

typedef struct {
  FILE* stream;
  char* bytes;
  size_t length;
} order;

static bool begin_order(order* made, const char* what) {
  made->stream = open_memstream(&made->bytes, &made->length);
  return made->stream && fprintf(made->stream, "order=%s%c", what, 0) > 0;
}

static void add_number(order* made, const char* key, int64_t value) {
  fprintf(made->stream, "%s=%" PRId64 "%c", key, value, 0);
}

static void add_text(order* made, const char* key, const char* value) {
  fprintf(made->stream, "%s=%.*s%c", key, longest_text, value, 0);
}

static void add_variable(order* made, const char* key, spank_t spank, const char* variable) {
  char value[longest_text];
  if (spank_getenv(spank, variable, value, sizeof value) == ESPANK_SUCCESS) {
    add_text(made, key, value);
  }
}

/// The answer is "ok", after the milliseconds that it may take.
static void send_order(order* made) {
  char answer[32] = "";
  while (recv(step.keeper, answer, sizeof answer, 0) > 0) continue;  // too late for the last order
  fclose(made->stream);
  const bool sent = send(step.keeper, made->bytes, made->length, MSG_NOSIGNAL) >= 0;
  free(made->bytes);
  struct pollfd watched = {.fd = step.keeper, .events = POLLIN};
  for (int patience = sent ? answer_patience_ms : 0; patience > 0;) {
    const int ready = poll(&watched, 1, patience);
    if (ready < 0 && errno == EINTR) continue;
    memset(answer, 0, sizeof answer);
    if (ready <= 0 || recv(step.keeper, answer, sizeof answer - 1, 0) <= 0) return;
    patience = (int)strtol(answer, NULL, 10);
  }
}

static int connect_to_job(const char* site_dir, uint32_t job) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s/jobs/%" PRIu32, site_dir, job);
  const int end = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (end < 0) return -1;
  struct ucred peer;
  socklen_t size = sizeof peer;
  if (connect(end, (struct sockaddr*)&address, sizeof address) == 0 &&
      getsockopt(end, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == 0) {
    return end;
  }
  close(end);
  return -1;
}

/// Whether Slurm follows the task by a cgroup, and so ends its orphans with the step in any case.
static bool is_tracked_by_cgroup(pid_t task) {
  char line[longest_text];
  snprintf(line, sizeof line, "/proc/%d/cgroup", task);
  FILE* table = fopen(line, "re");
  if (!table) return false;
  bool tracked = false;
  while (!tracked && fgets(line, sizeof line, table)) {
    tracked = (strstr(line, ":freezer:") || strncmp(line, "0::", 3) == 0) && strstr(line, "/step_");
  }
  fclose(table);
  return tracked;
}

void announce_step(spank_t spank, const char* site_dir) {
  if (step.tried) return;
  step.tried = true;
  uint32_t job = 0;
  uint32_t id = 0;
  uint32_t nodes = 0;
  pid_t task = 0;
  int words = 0;
  char** command = NULL;
  const bool known =
      spank_get_item(spank, S_JOB_ID, &job) == ESPANK_SUCCESS &&
      spank_get_item(spank, S_JOB_STEPID, &id) == ESPANK_SUCCESS &&
      spank_get_item(spank, S_JOB_LOCAL_TASK_COUNT, &step.tasks_left) == ESPANK_SUCCESS &&
      spank_get_item(spank, S_TASK_PID, &task) == ESPANK_SUCCESS;
  if (!known || id == extern_step) return;
  step.keeper = connect_to_job(site_dir, job);
  order begin;
  if (step.keeper < 0 || !begin_order(&begin, "step")) return;

  step.reaps_orphans = is_tracked_by_cgroup(task) && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
  getrusage(RUSAGE_CHILDREN, &step.used_before);
  step.io_before = step.io_after = reaped_io();
  add_number(&begin, "step", id);
  if (spank_get_item(spank, S_JOB_NNODES, &nodes) == ESPANK_SUCCESS) {
    add_number(&begin, "node-count", nodes);
  }
  if (spank_get_item(spank, S_JOB_ARGV, &words, &command) == ESPANK_SUCCESS && words > 0) {
    add_text(&begin, "command", command[0]);
  }
  add_variable(&begin, "nodes", spank, "SLURM_STEP_NODELIST");
  add_variable(&begin, "gpus", spank, "SLURM_STEP_GPUS");
  send_order(&begin);
}

void note_task_exit(spank_t spank) {
  if (step.keeper < 0) return;
  // Not later: the thread that relays output is about to end, and would then pass for a child.
  if (step.tasks_left == 1) step.io_after = reaped_io();
  if (step.tasks_left > 0) --step.tasks_left;
  int status = 0;
  if (spank_get_item(spank, S_TASK_EXIT_STATUS, &status) != ESPANK_SUCCESS) return;
  for (int i = 0; i < step.status_count; ++i) {
    if (step.statuses[i] == status) return;
  }
  if (step.status_count < most_statuses) step.statuses[step.status_count++] = status;
}

/// Those that Slurm has just killed.
static void reap_last_orphans(void) {
  const io_bytes before = reaped_io();
  while (waitpid(-1, NULL, WNOHANG) > 0) continue;
  const io_bytes after = reaped_io();
  step.io_after.read += after.read - before.read;
  step.io_after.written += after.written - before.written;
}

static int64_t microseconds_between(struct timeval from, struct timeval to) {
  return (int64_t)(to.tv_sec - from.tv_sec) * 1000000 + to.tv_usec - from.tv_usec;
}

void announce_step_end(void) {
  order end;
  if (step.keeper < 0 || !begin_order(&end, "end")) return;
  if (step.reaps_orphans) reap_last_orphans();
  struct rusage used;
  getrusage(RUSAGE_CHILDREN, &used);
  add_number(&end, "user-us", microseconds_between(step.used_before.ru_utime, used.ru_utime));
  add_number(&end, "system-us", microseconds_between(step.used_before.ru_stime, used.ru_stime));
  add_number(&end, "max-rss-bytes", used.ru_maxrss * 1024);
  add_number(&end, "minor-faults", used.ru_minflt - step.used_before.ru_minflt);
  add_number(&end, "major-faults", used.ru_majflt - step.used_before.ru_majflt);
  add_number(&end, "read-bytes", step.io_after.read - step.io_before.read);
  add_number(&end, "written-bytes", step.io_after.written - step.io_before.written);
  fputs("statuses=", end.stream);
  for (int i = 0; i < step.status_count; ++i) fprintf(end.stream, "%d ", step.statuses[i]);
  fputc(0, end.stream);
  send_order(&end);
  close(step.keeper);
  step.keeper = -1;
}
