#pragma once

#include <cstddef>
#include <memory>

#include "base/descriptor.hpp"
#include "markers/shm/mapping.hpp"

namespace jobwatt::markers {

/// True once the process that made the memory has let go of it.
bool is_abandoned(const Descriptor& memory);

/// A job's memory, mapped so that nothing the job does can make an access to it fault.
class ReceivedMemory {
 public:
  /// Throws Error unless the descriptor is sealed memory of this size.
  ReceivedMemory(const Descriptor& memory, std::size_t bytes, bool writable);

  template <class Layout>
  Layout& as() const {
    return *static_cast<Layout*>(pages_.get());
  }

  /// True once the process has exited, been killed or called exec.
  bool abandoned() const { return is_abandoned(file_); }
  /// Another descriptor of the memory. It does not hold the process's lock.
  Descriptor share() const;

 private:
  Descriptor file_;
  std::unique_ptr<void, Unmap> pages_;
};

}  // namespace jobwatt::markers
