#pragma once

#include "compat/ear/node_work.hpp"
#include "formats/common/recording_builder.hpp"

namespace jobwatt::ear {

/// `span` is the job's time on the node. What no row covers of it is missing.
RecordingBuilder record_node(const Header& header, const NodeWork& work, Span span);

}  // namespace jobwatt::ear
