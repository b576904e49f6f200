#pragma once

#include "compat/ear/node_work.hpp"
#include "formats/common/recording_builder.hpp"

namespace jobwatt::compat::ear {

/// `span` is the job's time on the node. What no row covers of it is missing.
formats::RecordingBuilder record_node(const recording::Header& header, const NodeWork& work,
                                      analysis::Span span);

}  // namespace jobwatt::compat::ear
