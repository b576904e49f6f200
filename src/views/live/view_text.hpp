#pragma once

#include <string>
#include <utility>
#include <vector>

#include "views/live/views.hpp"

// A view's figures in the words of the text report, so that the page need not format any.

namespace jobwatt::views::live {

using Texts = std::vector<std::pair<const char*, std::string>>;

Texts texts_of(const RunEntry& run);
Texts texts_of(const NodeView& node);
Texts texts_of(const DeviceView& device);
Texts texts_of(const RegionView& region);
Texts texts_of(const CounterView& counter);

/// "running", "finished", "exit 3", "SIGTERM"
std::string state_text(const RunEntry& run);
/// "running", "silent for 12.0 s"
std::string state_text(const NodeView& node);

/// What the figures lack while long recordings are being read.
std::string loading_text(const RunView& run);

/// The job's power, or the hardware's if that is all the job's.
KeyFigure power_now_figure(const RunView& run);

}  // namespace jobwatt::views::live
