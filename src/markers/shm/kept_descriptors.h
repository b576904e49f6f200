/* A Python process keeps descriptors of its shared memory, and others look for them in /proc. */
#ifndef JOBWATT_KEPT_DESCRIPTORS_H
#define JOBWATT_KEPT_DESCRIPTORS_H

/* They are put above the numbers that programs usually have. */
enum { JOBWATT_FIRST_KEPT_DESCRIPTOR = 200 };

#endif
