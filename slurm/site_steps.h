#pragma once

// Tells site mode of a step's begin and end. All of this runs as root in slurmstepd, and does
// nothing unless "jobwatt site prolog" is measuring the job. src/site/hooks/monitor_protocol.hpp
// has the protocol.

#include <slurm/spank.h>

// slurmstepd would see these names, and so would its other plugins.
#pragma GCC visibility push(hidden)

/// Once the first task is forked, and before any runs.
void announce_step(spank_t spank, const char* site_dir);
void note_task_exit(spank_t spank);
void announce_step_end(void);

#pragma GCC visibility pop
