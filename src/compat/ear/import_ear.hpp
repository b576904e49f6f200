#pragma once

#include "compat/ear/jobs.hpp"
#include "formats/common/importing.hpp"

namespace jobwatt::ear {

/// A run for each job.
std::vector<ImportedRun> runs_of(const std::map<std::int64_t, JobRows>& jobs);

Importer importer();

}  // namespace jobwatt::ear
