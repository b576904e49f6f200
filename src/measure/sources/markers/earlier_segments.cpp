#include "measure/sources/markers/earlier_segments.hpp"

#include <fcntl.h>

#include "base/child_processes.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "markers/shm/kept_descriptors.h"
#include "markers/shm/ticks.hpp"

namespace jobwatt::measure {
namespace {

Descriptor open_kept_segment(pid_t pid) {
  const fs::path descriptors = proc_folder(pid) / "fd";
  for (const std::string& number : list_folder(descriptors)) {
    if (parse_integer<int>(number).value_or(0) < JOBWATT_FIRST_KEPT_DESCRIPTOR) continue;
    std::error_code closed;
    const fs::path path = descriptors / number;
    if (fs::read_symlink(path, closed).native().starts_with("/memfd:jobwatt-markers "))
      return Descriptor::open(path, O_RDONLY | O_NONBLOCK);
  }
  return {};
}

}  // namespace

std::vector<markers::MarkerMessage> earlier_segments(pid_t root, const std::string& execution) {
  std::vector<markers::MarkerMessage> messages;
  for (const pid_t pid : descendants_of({root})) {
    Descriptor memory = open_kept_segment(pid);
    if (!memory) continue;
    markers::MessageHead head{.kind = markers::MessageKind::attached_segment};
    execution.copy(head.execution.data(), head.execution.size());
    messages.push_back({.head = head,
                        .memory = std::move(memory),
                        .pid = pid,
                        .received_ns = markers::monotonic_ns()});
  }
  return messages;
}

}  // namespace jobwatt::measure
