#pragma once

#include <map>
#include <string>

#include "compat/parsec/view.hpp"
#include "recording/tail.hpp"

namespace jobwatt::peek {

/// What one process has counted so far.
struct ProcessCounts {
  MarkedProcess process;
  std::map<std::pair<std::uint32_t, std::string>, CounterValue> counters;  ///< By thread and name.
  std::map<std::string, RegionUse> regions;
};

/// The latest that one recording says.
class LiveRecording : private RecordSink {
 public:
  explicit LiveRecording(fs::path path) : tail_(std::move(path), *this) {}

  /// Reads on, and returns whether more may come. Throws Error.
  bool advance();

  Header header;
  std::map<std::string, std::string> series;
  std::map<std::string, CounterType> counter_types;
  std::map<std::string, Execution> executions;
  std::map<std::pair<std::string, std::uint32_t>, ProcessCounts> processes;  ///< By source.

 private:
  void describe(const Description& description) override;
  void note(const Event& event) override;
  void take(std::span<const Block> /*blocks*/) override {}
  void take_marks(const Marks& marks) override;
  bool is_being_written() const;

  RecordingTail tail_;
  bool closed_ = false;
};

}  // namespace jobwatt::peek
