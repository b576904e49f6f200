#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "formats/paraver/record_sorter.hpp"
#include "formats/paraver/trace_layout.hpp"

namespace jobwatt::formats::paraver {

/// From here on a thread runs a task of this type, or none if it is 0.
struct TaskEdge {
  Nanos time{};
  std::int64_t type = 0;
  ThreadId thread;
  std::uint32_t padding = 0;
};

/// The begins and ends of a trace's tasks by node, which need not fit in memory.
class TaskLog {
 public:
  /// Goes through the edges of one node in order of time.
  class Cursor {
   public:
    Cursor(const TaskLog& log, std::size_t node);
    /// Null at the end.
    const TaskEdge* peek();
    void pop() { ++next_; }

   private:
    const ScratchFile& file_;
    std::uint64_t at_ = 0;
    std::uint64_t end_ = 0;
    std::vector<TaskEdge> edges_;
    std::size_t next_ = 0;
  };

  explicit TaskLog(const fs::path& scratch_folder);

  void add(std::size_t node, const TaskEdge& edge);
  /// After this, cursors can be made, on any thread.
  void close();
  bool has(std::size_t node) const { return ranges_.contains(node); }

 private:
  std::optional<RecordSorter> sorter_;
  ScratchFile file_;
  std::map<std::size_t, std::pair<std::uint64_t, std::uint64_t>> ranges_;
};

}  // namespace jobwatt::formats::paraver
