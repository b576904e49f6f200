/* Marks regions of a program and counts its work, for "jobwatt run" to report on.
 *
 * Every function may be called from any thread and after fork(), though not from a signal handler.
 * None fails: mistakes and exceeded limits are counted and appear in the report. None blocks, but
 * for the poll of a worker that its user has parked.
 * Outside a run a marker is one test of a flag. */
#ifndef JOBWATT_JOBWATT_H
#define JOBWATT_JOBWATT_H

/* NOLINTBEGIN(modernize-*, readability-implicit-bool-conversion): this header is also C. */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef __GNUC__
#define JOBWATT_API __attribute__((visibility("default")))
#else
#define JOBWATT_API
#endif

/* Handles are valid on every thread and in forked children. A zeroed one does nothing. */
typedef struct jobwatt_region {
  uint32_t id;
} jobwatt_region;

typedef struct jobwatt_counter {
  uint32_t id;
} jobwatt_counter;

typedef struct jobwatt_worker {
  const uint32_t* asked;
} jobwatt_worker;

/* The type of a counter's values. Its total is kept wider, and does not wrap. */
typedef enum jobwatt_type {
  JOBWATT_INT32 = 0,
  JOBWATT_INT64 = 1,
  JOBWATT_FLOAT = 2,
  JOBWATT_DOUBLE = 3
} jobwatt_type;

/* The same name gives the same handle. The name is copied. */
JOBWATT_API jobwatt_region jobwatt_region_get(const char* name);

/* The name is "namespace:function:property". The first call for a name decides its type. */
JOBWATT_API jobwatt_counter jobwatt_counter_get(const char* name, jobwatt_type type);

/* Makes a worker known to "jobwatt control" by a number below 4096, such as that of its thread in a
 * pool; -1 takes the lowest that is free. In a forked child the handle does nothing. */
JOBWATT_API jobwatt_worker jobwatt_worker_register(int core);

/* Once for each worker, from any thread. A parked worker wakes, so call it before joining one. */
JOBWATT_API void jobwatt_worker_unregister(jobwatt_worker worker);

/* For languages that cannot use the inline functions below, which do the same. */
JOBWATT_API int jobwatt_is_measured(void);
JOBWATT_API void jobwatt_region_begin(jobwatt_region region);
JOBWATT_API void jobwatt_region_end(jobwatt_region region);
JOBWATT_API void jobwatt_counter_add(jobwatt_counter counter, double amount);
JOBWATT_API void jobwatt_counter_add_i64(jobwatt_counter counter, int64_t amount);
JOBWATT_API void jobwatt_counter_set(jobwatt_counter counter, double value);
JOBWATT_API void jobwatt_counter_set_i64(jobwatt_counter counter, int64_t value);
JOBWATT_API void jobwatt_worker_poll(jobwatt_worker worker);

/* Belongs to the library. Read it through jobwatt_measured(). */
JOBWATT_API extern int jobwatt_active;

/* Not zero in a run. Use it to skip work that only feeds a counter. */
static inline int jobwatt_measured(void) {
#ifdef __GNUC__
  return __atomic_load_n(&jobwatt_active, __ATOMIC_RELAXED);
#else
  return jobwatt_active;
#endif
}

/* Regions nest and recurse. Each ends on the thread that began it, the innermost first. */
static inline void jobwatt_begin(jobwatt_region region) {
  if (jobwatt_measured()) jobwatt_region_begin(region);
}

static inline void jobwatt_end(jobwatt_region region) {
  if (jobwatt_measured()) jobwatt_region_end(region);
}

/* A counter that is added to reports its total, its rate and its amount per joule. */
static inline void jobwatt_add(jobwatt_counter counter, double amount) {
  if (jobwatt_measured()) jobwatt_counter_add(counter, amount);
}

static inline void jobwatt_add_i64(jobwatt_counter counter, int64_t amount) {
  if (jobwatt_measured()) jobwatt_counter_add_i64(counter, amount);
}

/* A counter that is set reports the last, the mean and the greatest of its values. */
static inline void jobwatt_set(jobwatt_counter counter, double value) {
  if (jobwatt_measured()) jobwatt_counter_set(counter, value);
}

static inline void jobwatt_set_i64(jobwatt_counter counter, int64_t value) {
  if (jobwatt_measured()) jobwatt_counter_set_i64(counter, value);
}

/* Not zero if a poll would park the worker, which may want to hand its tasks to others first. */
static inline int jobwatt_worker_is_asked(jobwatt_worker worker) {
#ifdef __GNUC__
  return worker.asked != NULL && __atomic_load_n(worker.asked, __ATOMIC_RELAXED) != 0;
#else
  return worker.asked != NULL && *(const volatile uint32_t*)worker.asked != 0;
#endif
}

/* Call it between tasks, outside regions and locks. While the worker is parked, it waits here. */
static inline void jobwatt_poll(jobwatt_worker worker) {
  if (jobwatt_worker_is_asked(worker)) jobwatt_worker_poll(worker);
}

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-implicit-bool-conversion) */

#endif
