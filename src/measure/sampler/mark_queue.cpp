#include "measure/sampler/mark_queue.hpp"

#include <utility>

#include "recording/frame.hpp"

namespace jobwatt::measure {
namespace {

constexpr std::size_t usual_frame_bytes = std::size_t{1} << 20;
constexpr std::size_t max_waiting_bytes = 2 * recording::max_payload_bytes;

}  // namespace

void MarkQueue::add(recording::Marks marks) {
  std::size_t bytes = encode_marks(marks).size();
  if (bytes > recording::max_payload_bytes || bytes_ + bytes > max_waiting_bytes) {
    marks = {.source = marks.source,
             .problems = {{"marks-dropped"_warning,
                           "regions and counters came faster than they could be stored, so their "
                           "figures are too low",
                           1}}};
    bytes = 0;
  }
  if (frames_.empty() || frames_.back().source != marks.source ||
      (bytes > 0 && last_frame_bytes_ + bytes > usual_frame_bytes)) {
    frames_.emplace_back();
    last_frame_bytes_ = 0;
  }
  frames_.back().append(std::move(marks));
  last_frame_bytes_ += bytes;
  bytes_ += bytes;
}

std::vector<recording::Marks> MarkQueue::take() {
  bytes_ = 0;
  return std::exchange(frames_, {});
}

}  // namespace jobwatt::measure
