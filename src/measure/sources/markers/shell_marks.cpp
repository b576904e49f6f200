#include "measure/sources/markers/shell_marks.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace jobwatt::measure {

using markers::Problem;
using markers::ThreadWriter;

ShellMarks::ShellMarks(markers::Ticks now_ns)
    : segment_(markers::map_segment(PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1)),
      latest_ns_(now_ns) {
  if (!segment_) throw Error("the sampler has no memory for them: " + errno_text());
  segment_->clock.set(markers::TickSource::monotonic_ns);
  segment_->ready.set(markers::magic);
}

ShellMarks::~ShellMarks() {
  for (const Shell& shell : shells_) ThreadWriter::destroy(shell.writer);
  names_->regions.clear();
}

void ShellMarks::apply(const markers::MarkerMessage& message) {
  if (message.text.empty()) {
    segment_->report(Problem::empty_name);
    return;
  }
  if (message.text.size() > markers::max_name_bytes) segment_->report(Problem::long_name);
  const std::uint32_t region = names_->regions.intern(message.text, 0);
  if (region == 0) {
    segment_->report(Problem::too_many_regions);
    return;
  }
  latest_ns_ = std::max(latest_ns_, std::min(message.head.sent_ns, message.received_ns));
  const bool begins = message.head.kind == markers::MessageKind::begin;
  const ShellId shell{message.head.detail, message.head.pid_namespace};
  ThreadWriter* writer = begins ? writer_of(shell) : writer_to_end(region, shell);
  if (writer == nullptr) {
    segment_->report(Problem::too_many_threads);
  } else if (begins) {
    writer->begin(region, [&] { return latest_ns_; });
  } else {
    writer->end(region, latest_ns_);
  }
}

void ShellMarks::close_all(markers::Ticks now_ns) {
  for (const Shell& shell : shells_) shell.writer->close_all(std::max(latest_ns_, now_ns));
}

ThreadWriter* ShellMarks::writer_of(ShellId shell) {
  auto found = std::ranges::find(shells_, shell, &Shell::id);
  if (found == shells_.end()) {
    found = std::ranges::find(shells_, 0, [](const Shell& each) { return each.writer->depth(); });
  }
  if (found != shells_.end()) {
    found->id = shell;
    return found->writer;
  }
  const auto slot = static_cast<std::uint32_t>(shells_.size());
  ThreadWriter* writer =
      slot < markers::max_threads ? ThreadWriter::create(*segment_, slot, *names_) : nullptr;
  if (writer == nullptr) return nullptr;
  ++segment_->threads_used;
  shells_.push_back({shell, writer});
  return writer;
}

/// A subshell may run its last command in its own place, which gives that command another parent.
ThreadWriter* ShellMarks::writer_to_end(std::uint32_t region, ShellId shell) {
  ThreadWriter* holder = nullptr;
  for (const Shell& each : shells_) {
    if (each.writer->is_open(region) && (holder == nullptr || each.id == shell))
      holder = each.writer;
  }
  return holder ? holder : writer_of(shell);
}

}  // namespace jobwatt::measure
