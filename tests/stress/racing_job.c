/* Waves of threads that all meet the same new names at once, until standard input ends. */
#include <jobwatt/jobwatt.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { threads = 8, tasks_of_a_thread = 200, most_names = 500 };

static pthread_barrier_t together;

static void* work(void* name) {
  pthread_barrier_wait(&together);
  const jobwatt_worker worker = jobwatt_worker_register(-1);
  const jobwatt_region wave = jobwatt_region_get(name);
  const jobwatt_region task = jobwatt_region_get("task");
  const jobwatt_counter done = jobwatt_counter_get("job:task:done", JOBWATT_INT64);
  for (int i = 0; i < tasks_of_a_thread; ++i) {
    jobwatt_poll(worker);
    jobwatt_begin(wave);
    jobwatt_begin(task);
    jobwatt_add_i64(done, 1);
    jobwatt_set(jobwatt_counter_get(name, JOBWATT_DOUBLE), i);
    jobwatt_end(task);
    jobwatt_end(wave);
  }
  jobwatt_end(task); /* so that problems are reported at once, too */
  jobwatt_worker_unregister(worker);
  return NULL;
}

int main(void) {
  pthread_barrier_init(&together, NULL, threads);
  struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
  long waves = 0;
  do {
    char name[32];
    snprintf(name, sizeof name, "job:wave:%ld", waves++ % most_names);
    pthread_t running[threads];
    for (int i = 0; i < threads; ++i) pthread_create(&running[i], NULL, work, name);
    for (int i = 0; i < threads; ++i) pthread_join(running[i], NULL);
    if (waves % 16 != 0) continue;
    if (fork() == 0) {
      jobwatt_begin(jobwatt_region_get("child"));
      jobwatt_end(jobwatt_region_get("child"));
      _exit(0);
    }
    wait(NULL);
  } while (poll(&input, 1, 20) == 0);
  printf("%ld\n", waves * threads * tasks_of_a_thread);
  return 0;
}
