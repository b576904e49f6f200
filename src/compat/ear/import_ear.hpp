#pragma once

#include "compat/ear/jobs.hpp"
#include "formats/common/importing.hpp"

namespace jobwatt::compat::ear {

/// A run for each job.
std::vector<formats::ImportedRun> runs_of(const std::map<std::int64_t, JobRows>& jobs);

formats::Importer importer();

}  // namespace jobwatt::compat::ear
