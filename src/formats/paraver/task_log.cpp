#include "formats/paraver/task_log.hpp"

#include <algorithm>

namespace jobwatt::formats::paraver {

TaskLog::TaskLog(const fs::path& scratch_folder)
    : sorter_(std::in_place, scratch_folder, 32U << 20), file_(scratch_folder) {}

void TaskLog::add(std::size_t node, const TaskEdge& edge) {
  sorter_->add({node, edge.time.count()}, {reinterpret_cast<const char*>(&edge), sizeof edge});
}

void TaskLog::close() {
  while (const RecordSorter::Record* record = sorter_->next()) {
    auto& range = ranges_.try_emplace(record->key.first, file_.size(), 0).first->second;
    file_.append(record->bytes);
    range.second = file_.size();
  }
  sorter_.reset();
}

TaskLog::Cursor::Cursor(const TaskLog& log, std::size_t node) : file_(log.file_) {
  if (log.has(node)) std::tie(at_, end_) = log.ranges_.at(node);
}

const TaskEdge* TaskLog::Cursor::peek() {
  if (next_ == edges_.size()) {
    edges_.resize(std::min<std::uint64_t>((end_ - at_) / sizeof(TaskEdge), 4096));
    const std::size_t bytes = edges_.size() * sizeof(TaskEdge);
    file_.read(at_, {reinterpret_cast<char*>(edges_.data()), bytes});
    at_ += bytes;
    next_ = 0;
  }
  return edges_.empty() ? nullptr : &edges_[next_];
}

}  // namespace jobwatt::formats::paraver
