#pragma once

#include "compat/ear/jobs.hpp"
#include "formats/common/output_folder.hpp"

namespace jobwatt::compat::ear {

/// Writes the rows that `jobs` took from `files`, those of each kind under one header and in EAR's
/// own spelling. `folder` is where they go. Throws Error.
void join_files(const std::vector<fs::path>& files, const std::map<std::int64_t, JobRows>& jobs,
                const fs::path& folder, formats::OutputFolder& out);

}  // namespace jobwatt::compat::ear
