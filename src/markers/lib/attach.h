/* For jobwatt's Python module alone, which starts samplers long after the process has started. */
#ifndef JOBWATT_ATTACH_H
#define JOBWATT_ATTACH_H

#include <jobwatt/jobwatt.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-redundant-void-arg): it is C */

enum { JOBWATT_MOST_ATTACHED = 16 };

/* From now on the library keeps a descriptor of its memory, which later samplers need. */
JOBWATT_API void jobwatt_allow_attaching(void);

/* Gives the markers to one more sampler, named as by JOBWATT_MARKERS. Returns a handle, or -1.
 * If it sets `has_marked`, they count only once that sampler has taken a reading. */
JOBWATT_API int jobwatt_attach(const char* sampler, int* has_marked);
JOBWATT_API void jobwatt_detach(int handle);

/* For generators, which leave their regions while they wait. */

/* How many regions this thread has open, and the last of them to begin. */
JOBWATT_API unsigned jobwatt_depth(void);
JOBWATT_API jobwatt_region jobwatt_innermost(void);
/* Begins a region without counting a call. */
JOBWATT_API void jobwatt_region_resume(jobwatt_region region);

/* NOLINTEND(modernize-redundant-void-arg) */

#ifdef __cplusplus
}
#endif

#endif
