#pragma once

#include "channel/handover.hpp"
#include "channel/layout.hpp"

// What the library asks of the operating system.

namespace jobwatt::marker {

/// The cycle counter where it runs at one rate and in step on every CPU.
channel::TickSource best_tick_source();

struct SharedMemory {
  channel::Segment* segment = nullptr;  ///< Null on failure, and errno says why.
  int fd = -1;
};

/// The threads' slots are left inaccessible, so that mlockall() does not fill them.
SharedMemory make_segment(channel::TickSource clock);
bool open_slot(channel::ThreadSlot& slot);

bool hand_over(const channel::Destination& sampler, int fd);

}  // namespace jobwatt::marker
