#pragma once

#include <cstddef>

#include "base/descriptor.hpp"

namespace jobwatt::markers {

/// True once the process that made the memory has let go of it.
bool is_abandoned(const Descriptor& memory);

/// A job's memory, mapped so that nothing the job does can make an access to it fault.
class ReceivedMemory {
 public:
  /// Throws Error unless the descriptor is sealed memory of this size.
  ReceivedMemory(const Descriptor& memory, std::size_t bytes, bool writable);
  ReceivedMemory(ReceivedMemory&& other) noexcept;
  ReceivedMemory& operator=(ReceivedMemory&&) = delete;
  ~ReceivedMemory();

  template <class Layout>
  Layout& as() const {
    return *static_cast<Layout*>(pages_);
  }

  /// True once the process has exited, been killed or called exec.
  bool abandoned() const { return is_abandoned(file_); }
  /// Another descriptor of it, which does not hide that.
  Descriptor share() const;

 private:
  Descriptor file_;
  std::size_t bytes_;
  void* pages_ = nullptr;
};

}  // namespace jobwatt::markers
