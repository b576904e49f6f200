#pragma once

#include <sys/mman.h>

#include <memory>

#include "markers/shm/layout.hpp"

namespace jobwatt::markers {

/// Null on failure, and errno says why. A core dump would fill every page, so it is left out.
inline void* map_pages(std::size_t bytes, int protection, int flags, int fd) {
  void* pages = ::mmap(nullptr, bytes, protection, flags | MAP_NORESERVE, fd, 0);
  if (pages == MAP_FAILED) return nullptr;
  ::madvise(pages, bytes, MADV_DONTDUMP);
  ::madvise(pages, bytes, MADV_NOHUGEPAGE);
  return pages;
}

inline Segment* map_segment(int protection, int flags, int fd) {
  return static_cast<Segment*>(map_pages(sizeof(Segment), protection, flags, fd));
}

struct Unmap {
  std::size_t bytes = sizeof(Segment);

  void operator()(void* pages) const { ::munmap(pages, bytes); }
};

using MappedSegment = std::unique_ptr<Segment, Unmap>;

}  // namespace jobwatt::markers
