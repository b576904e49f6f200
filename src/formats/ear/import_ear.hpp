#pragma once

#include "formats/common/importing.hpp"
#include "formats/ear/jobs.hpp"

namespace jobwatt::ear {

/// A run for each job.
std::vector<ImportedRun> runs_of(const std::map<std::int64_t, JobRows>& jobs);

Importer importer();

}  // namespace jobwatt::ear
