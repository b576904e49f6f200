#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "analysis/spans.hpp"
#include "recording/marks.hpp"

namespace jobwatt::formats {

struct NamedSpan {
  std::string region;
  analysis::Span span;
};

/// A process and its calls, in any order.
struct MarkedSpans {
  recording::MarkedProcess process;
  std::vector<NamedSpan> spans;
};

/// Makes the marks that a sampler would have recorded of calls that are known by their times.
/// A call within another is nested in it; calls that merely overlap go to different threads.
class SpanMarks {
 public:
  /// `ticks` are the times at which the sensors were read. They ascend and enclose every span.
  std::vector<recording::Marks> marks_of(std::vector<MarkedSpans> processes,
                                         const std::vector<Instant>& ticks);

 private:
  struct Edge {
    Instant time;
    std::uint32_t path = 0;
    bool begins = false;
  };
  struct Thread {
    std::vector<Edge> edges;
    std::size_t next = 0;
    std::uint32_t path = 0;
  };

  std::uint32_t path_of(std::uint32_t parent, const std::string& region);
  std::vector<Thread> threads_of(std::vector<NamedSpan> spans);
  static recording::ProcessMarks marks_in_tick(std::vector<Thread>& threads, analysis::Span tick);

  std::map<std::pair<std::uint32_t, std::string>, std::uint32_t> numbers_;
  std::map<std::uint32_t, recording::PathName> paths_;
  std::uint32_t processes_ = 0;
};

}  // namespace jobwatt::formats
