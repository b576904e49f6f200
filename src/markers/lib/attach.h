/* For jobwatt's Python module alone, which starts samplers long after the process has started. */
#ifndef JOBWATT_ATTACH_H
#define JOBWATT_ATTACH_H

#include <jobwatt/jobwatt.h>

#ifdef __cplusplus
extern "C" {
#endif

/* From now on the library keeps a descriptor of its memory, which later samplers need. */
JOBWATT_API void jobwatt_allow_attaching(void); /* NOLINT(modernize-redundant-void-arg): it is C */

/* Gives the markers to one more sampler, named as by JOBWATT_MARKERS. Returns a handle, or -1.
 * If it sets `has_marked`, they count only once that sampler has taken a reading. */
JOBWATT_API int jobwatt_attach(const char* sampler, int* has_marked);
JOBWATT_API void jobwatt_detach(int handle);

#ifdef __cplusplus
}
#endif

#endif
