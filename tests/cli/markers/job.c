/* A marked job for the tests. Each argument is a step, such as "begin=solve" or "threads=8". */
#define _GNU_SOURCE
#include <errno.h>
#include <jobwatt/jobwatt.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static pthread_barrier_t all_started;

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void tasks(long count) {
  const jobwatt_region task = jobwatt_region_get("task");
  const jobwatt_counter done = jobwatt_counter_get("job:task:done", JOBWATT_INT32);
  while (count-- > 0) {
    jobwatt_begin(task);
    jobwatt_add_i64(done, 1);
    jobwatt_end(task);
  }
}

static void* one_task(void* waits) {
  tasks(1);
  if (waits) pthread_barrier_wait(&all_started);
  return NULL;
}

static void* leave_open(void* unused) {
  jobwatt_begin(jobwatt_region_get("abandoned"));
  return unused;
}

/* `count` threads, `together` at a time. */
static void threads(long count, long together, void* (*work)(void*)) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 17);
  pthread_t* running = calloc((size_t)together, sizeof *running);
  pthread_barrier_init(&all_started, NULL, (unsigned)together);
  for (; count > 0; count -= together) {
    for (long i = 0; i < together; ++i) {
      if (pthread_create(&running[i], &small, work, &all_started) != 0) exit(1);
    }
    for (long i = 0; i < together; ++i) pthread_join(running[i], NULL);
  }
  free(running);
}

static void forks(long count) {
  while (count-- > 0) {
    if (fork() == 0) {
      tasks(1);
      jobwatt_end(jobwatt_region_get("parent"));
      _exit(0);
    }
    wait(NULL);
  }
}

static void names(long count) {
  while (count-- > 0) {
    char name[32];
    snprintf(name, sizeof name, "region %ld", count);
    jobwatt_begin(jobwatt_region_get(name));
    jobwatt_end(jobwatt_region_get(name));
  }
}

/* Fills the accessible part of the library's shared memory with noise. */
static void scribble(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  char line[512];
  while (fgets(line, sizeof line, maps)) {
    unsigned char* from = NULL;
    unsigned char* to = NULL;
    if (!strstr(line, "jobwatt-markers") || !strstr(line, " rw-s ")) continue;
    sscanf(line, "%p-%p", (void**)&from, (void**)&to);
    while (from < to) *from++ = (unsigned char)rand();
  }
  fclose(maps);
}

static void take_step(const char* step, const char* text) {
  const long number = atol(text);
  if (!strcmp(step, "begin")) jobwatt_begin(jobwatt_region_get(text));
  if (!strcmp(step, "end")) jobwatt_end(jobwatt_region_get(text));
  if (!strcmp(step, "add")) jobwatt_add(jobwatt_counter_get(text, JOBWATT_DOUBLE), 1.5);
  if (!strcmp(step, "set")) jobwatt_set(jobwatt_counter_get(text, JOBWATT_DOUBLE), 2.5);
  if (!strcmp(step, "sleep")) usleep((useconds_t)(number * 1000));
  if (!strcmp(step, "clock")) printf("%.9f\n", seconds_now());
  if (!strcmp(step, "tasks")) tasks(number);
  if (!strcmp(step, "threads")) threads(number, number, one_task);
  if (!strcmp(step, "churn")) threads(number, 4, one_task);
  if (!strcmp(step, "abandon")) threads(1, 1, leave_open);
  if (!strcmp(step, "forks")) forks(number);
  if (!strcmp(step, "names")) names(number);
  if (!strcmp(step, "scribble")) scribble();
  if (!strcmp(step, "shell") && system(text) != 0) exit(1);
  if (!strcmp(step, "exec")) execlp("sleep", "sleep", text, (char*)NULL);
  if (!strcmp(step, "kill")) raise(SIGKILL);
  if (!strcmp(step, "errno")) {
    errno = EDOM;
    tasks(1);
    if (errno != EDOM) exit(1);
  }
}

int main(int count, char** arguments) {
  setvbuf(stdout, NULL, _IONBF, 0);
  for (int i = 1; i < count; ++i) {
    char* text = strchrnul(arguments[i], '=');
    if (*text) *text++ = '\0';
    take_step(arguments[i], text);
  }
  return 0;
}
