#pragma once

#include <cstdint>
#include <string>

#include "formats/common/output_folder.hpp"

namespace jobwatt::formats::paraver {

/// Drafts Paraver's configurations NAME-power.cfg, NAME-gpus.cfg and NAME-tasks.cfg. The last shows
/// the events of `task_type` as the tasks.
void write_views(const std::string& name, std::uint32_t first_type, std::uint32_t task_type,
                 const std::string& task_label, OutputFolder& out);

}  // namespace jobwatt::formats::paraver
