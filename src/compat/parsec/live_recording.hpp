#pragma once

#include <map>
#include <string>

#include "compat/parsec/view.hpp"
#include "recording/reader.hpp"

namespace jobwatt::compat::peek {

/// What one process has counted so far.
struct ProcessCounts {
  recording::MarkedProcess process;
  std::map<std::pair<std::uint32_t, std::string>, recording::CounterValue>
      counters;  ///< By thread and name.
  std::map<std::string, RegionUse> regions;
};

/// The latest that one recording says.
class LiveRecording : private recording::RecordSink {
 public:
  explicit LiveRecording(fs::path path) : tail_(std::move(path), *this) {}

  /// Reads on, and returns whether more may come. Throws Error.
  bool advance();

  recording::Header header;
  std::map<std::string, std::string> series;
  std::map<std::string, recording::CounterType> counter_types;
  std::map<std::string, recording::Execution> executions;
  std::map<std::pair<std::string, std::uint32_t>, ProcessCounts> processes;  ///< By source.

 private:
  void describe(const recording::Description& description) override;
  void note(const recording::Event& event) override;
  void take(std::span<const recording::Block> /*blocks*/) override {}
  void take_marks(const recording::Marks& marks) override;
  bool is_being_written() const;

  recording::RecordingTail tail_;
  bool closed_ = false;
};

}  // namespace jobwatt::compat::peek
