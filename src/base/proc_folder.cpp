#include "base/proc_folder.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <vector>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace jobwatt {
namespace {

/// A process's pid in each namespace, from that of /proc inwards.
std::vector<pid_t> nested_pids(const fs::path& file) {
  const std::string text = read_file(file).value_or("");
  std::vector<pid_t> pids;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = take_line(rest);
    if (take_word(line) != "NSpid:") continue;
    while (const auto pid = parse_integer<pid_t>(take_word(line))) pids.push_back(*pid);
  }
  return pids;
}

/// How many levels our namespace lies below that of /proc.
std::size_t depth_below_proc() {
  static const std::size_t levels = nested_pids("/proc/self/status").size();
  return levels > 1 ? levels - 1 : 0;
}

pid_t pid_in_proc(pid_t pid) {
  if (depth_below_proc() == 0) return pid;
  constexpr long pidfd_open = 434;  // Older headers lack it; it is the same on all our machines.
  const Descriptor process(static_cast<int>(syscall(pidfd_open, pid, 0)));
  if (!process) return 0;
  const auto pids = nested_pids(fmt::format("/proc/self/fdinfo/{}", process.get()));
  return pids.empty() ? 0 : pids.front();
}

}  // namespace

fs::path proc_folder(pid_t pid) { return fmt::format("/proc/{}", pid_in_proc(pid)); }

[[gnu::hot]] pid_t pid_from_proc(pid_t shown) {
  const std::size_t depth = depth_below_proc();
  if (depth == 0) return shown;
  const auto pids = nested_pids(fmt::format("/proc/{}/status", shown));
  // A process of a namespace beside ours is as deep, and its pid there may be one of ours too.
  return pids.size() > depth && pid_in_proc(pids[depth]) == shown ? pids[depth] : 0;
}

}  // namespace jobwatt
