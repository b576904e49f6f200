#pragma once

#include <sys/mman.h>

#include <memory>

#include "channel/layout.hpp"

namespace jobwatt::channel {

/// Null on failure, and errno says why. A core dump would fill every page, so it is left out.
inline Segment* map_segment(int protection, int flags, int fd) {
  void* pages = ::mmap(nullptr, sizeof(Segment), protection, flags | MAP_NORESERVE, fd, 0);
  if (pages == MAP_FAILED) return nullptr;
  ::madvise(pages, sizeof(Segment), MADV_DONTDUMP);
  ::madvise(pages, sizeof(Segment), MADV_NOHUGEPAGE);
  return static_cast<Segment*>(pages);
}

struct Unmap {
  void operator()(const Segment* segment) const {
    ::munmap(const_cast<Segment*>(segment), sizeof(Segment));
  }
};

using MappedSegment = std::unique_ptr<Segment, Unmap>;

}  // namespace jobwatt::channel
