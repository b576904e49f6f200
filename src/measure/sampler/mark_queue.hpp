#pragma once

#include <vector>

#include "recording/marks.hpp"

namespace jobwatt::measure {

/// Marks on their way to storage: gathered into frames of a size that readers accept, and bounded
/// while storage stalls.
class MarkQueue {
 public:
  void add(recording::Marks marks);
  std::vector<recording::Marks> take();

 private:
  std::vector<recording::Marks> frames_;
  std::size_t last_frame_bytes_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace jobwatt::measure
