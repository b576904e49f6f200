// Adds --jobwatt[=on|off|OPTIONS] to sbatch, salloc and srun, and tells site mode of steps.
//
// A task is not executed through jobwatt, which would skip TaskProlog. Instead the task forks: the
// child goes on as Slurm would have it, and the parent becomes its wrapper. That happens after
// Slurm has given up root; before, the user's options are only copied.

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <slurm/spank.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "site_steps.h"

SPANK_PLUGIN(jobwatt, 1)

static char* user_options;

static int take_option(int id, const char* text, int remote) {
  (void)id;
  (void)remote;
  free(user_options);
  // sbatch hands a flag without a value on to its steps as "(null)".
  const bool is_bare = !text || !*text || strcmp(text, "(null)") == 0;
  user_options = strdup(is_bare ? "on" : text);
  return ESPANK_SUCCESS;
}

int slurm_spank_init(spank_t spank, int count, char** arguments) {
  (void)count;
  (void)arguments;
  static struct spank_option option = {
      .name = "jobwatt",
      .arginfo = "on|off|OPTIONS",
      .usage = "Measure the job's energy. OPTIONS are jobwatt's settings: period=1s,out=DIR",
      .has_arg = 2,
      .cb = take_option};
  spank_option_register(spank, &option);
  return ESPANK_SUCCESS;
}

/// The value of NAME=VALUE on our line of plugstack.conf.
static const char* site_value(const char* name, int count, char** arguments) {
  const size_t length = strlen(name);
  for (int i = 0; i < count; ++i) {
    if (strncmp(arguments[i], name, length) == 0 && arguments[i][length] == '=') {
      return arguments[i] + length + 1;
    }
  }
  return NULL;
}

/// By default the one that was installed with this plugin. The caller frees it.
static char* find_jobwatt(int count, char** arguments) {
  const char* given = site_value("path", count, arguments);
  if (given) return strdup(given);
  Dl_info self;
  char* path = NULL;
  if (!dladdr((void*)&user_options, &self) || !strrchr(self.dli_fname, '/')) return NULL;
  const int folder_length = (int)(strrchr(self.dli_fname, '/') - self.dli_fname);
  return asprintf(&path, "%.*s/%s", folder_length, self.dli_fname, JOBWATT_FROM_PLUGIN) < 0 ? NULL
                                                                                            : path;
}

/// jobwatt itself needs no wrapper, and the daemons of mpirun are not ranks.
static bool needs_wrapper(const char* program) {
  static const char* const exempt[] = {"jobwatt", "orted", "prted", "hydra_pmi_proxy",
                                       "hydra_bstrap_proxy"};
  for (size_t i = 0; i < sizeof exempt / sizeof *exempt; ++i) {
    if (strcmp(basename(program), exempt[i]) == 0) return false;
  }
  return true;
}

/// In the task: waits until the node has been read, and takes the variables that jobwatt sends.
static void await_wrapper(spank_t spank, int gate) {
  FILE* lines = fdopen(gate, "r");
  if (!lines) return;
  char* line = NULL;
  size_t room = 0;
  while (getline(&line, &room, lines) > 0) {
    char* value = strchr(line, '=');
    if (!value) continue;
    *value++ = '\0';
    value[strcspn(value, "\n")] = '\0';
    spank_setenv(spank, line, value, 1);
  }
  free(line);
  fclose(lines);
}

/// If jobwatt cannot be executed after all, the task still runs and its ending still arrives.
_Noreturn static void merely_wait(pid_t task) {
  int status = 0;
  while (waitpid(task, &status, 0) < 0 && kill(task, 0) == 0) continue;
  if (WIFSIGNALED(status)) {
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
  }
  _exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

_Noreturn static void become_wrapper(char* jobwatt, const char* options, pid_t task, int gate,
                                     char** command, char** environment) {
  size_t words = 0;
  while (command[words]) ++words;
  char* head[] = {jobwatt, "adopt", NULL, NULL, NULL, "--"};
  const size_t head_words = sizeof head / sizeof *head;
  char** arguments = (char**)calloc(head_words + words + 1, sizeof *arguments);
  if (arguments && asprintf(&head[2], "--task=%d", task) > 0 &&
      asprintf(&head[3], "--gate=%d", gate) > 0 &&
      asprintf(&head[4], "--options=%s", options) > 0) {
    for (size_t i = 0; i < head_words + words; ++i) {
      arguments[i] = i < head_words ? head[i] : command[i - head_words];
    }
    execve(jobwatt, arguments, environment);
  }
  dprintf(STDERR_FILENO, "jobwatt: cannot run %s: %m; the job runs unmeasured\n", jobwatt);
  close(gate);
  merely_wait(task);
}

/// Returns only in the task.
static void wrap_task(spank_t spank, char* jobwatt, const char* options, char** command) {
  char** environment = NULL;
  int gate[2];
  if (spank_get_item(spank, S_JOB_ENV, &environment) != ESPANK_SUCCESS || pipe(gate) != 0) return;
  const pid_t task = fork();
  if (task > 0) {
    close(gate[0]);
    become_wrapper(jobwatt, options, task, gate[1], command, environment);
  }
  close(gate[1]);
  if (task == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  await_wrapper(spank, gate[0]);
}

int slurm_spank_task_init(spank_t spank, int count, char** arguments) {
  const char* options = user_options ? user_options : site_value("default", count, arguments);
  if (!options || strcmp(options, "off") == 0) return ESPANK_SUCCESS;
  uid_t user = 0;
  int words = 0;
  char** command = NULL;
  const bool known = spank_get_item(spank, S_JOB_UID, &user) == ESPANK_SUCCESS &&
                     spank_get_item(spank, S_JOB_ARGV, &words, &command) == ESPANK_SUCCESS;
  if (!known || words == 0 || getuid() != user || geteuid() != user || !needs_wrapper(command[0])) {
    return ESPANK_SUCCESS;
  }
  char* jobwatt = find_jobwatt(count, arguments);
  if (jobwatt && access(jobwatt, X_OK) == 0) {
    wrap_task(spank, jobwatt, options, command);
  } else {
    dprintf(STDERR_FILENO, "jobwatt: cannot run %s: %m; the job runs unmeasured\n",
            jobwatt ? jobwatt : "jobwatt");
  }
  free(jobwatt);
  return ESPANK_SUCCESS;  // anything else would fail the job
}

int slurm_spank_task_post_fork(spank_t spank, int count, char** arguments) {
  const char* site_dir = site_value("site-dir", count, arguments);
  announce_step(spank, site_dir ? site_dir : "/run/jobwatt");
  return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int count, char** arguments) {
  (void)count;
  (void)arguments;
  note_task_exit(spank);
  return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int count, char** arguments) {
  (void)spank;
  (void)count;
  (void)arguments;
  announce_step_end();
  return ESPANK_SUCCESS;
}
