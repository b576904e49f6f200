#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.hpp"

namespace jobwatt {

/// Appears on standard error once work has taken a while, if that is a terminal and there is a
/// label, and leaves nothing behind.
class ProgressBar {
 public:
  ProgressBar(std::string_view label, std::uint64_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(std::uint64_t done);

 private:
  std::string label_;
  std::uint64_t total_;
  bool wanted_;
  bool shown_ = false;
  Deadline next_ = after(300ms);
};

}  // namespace jobwatt
