#include "sources/job/kinship.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <map>

#include <fmt/format.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "sources/common/sensor_file.hpp"

namespace jobwatt {

bool kernel_lists_children() { return is_present("/proc/thread-self/children"); }

std::vector<pid_t> parse_children(std::string_view list) {
  std::vector<pid_t> children;
  while (const auto child = parse_integer<pid_t>(take_word(list))) children.push_back(*child);
  return children;
}

std::vector<pid_t> listed_children(pid_t parent) {
  std::vector<pid_t> children;
  const fs::path threads = fmt::format("/proc/{}/task", parent);
  for (const std::string& thread : list_folder(threads)) {
    const auto more = parse_children(read_file(threads / thread / "children").value_or(""));
    children.insert(children.end(), more.begin(), more.end());
  }
  return children;
}

std::vector<pid_t> all_processes() {
  std::vector<pid_t> processes;
  for (const std::string& name : list_folder("/proc")) {
    if (const auto pid = parse_integer<pid_t>(name)) processes.push_back(*pid);
  }
  return processes;
}

std::vector<pid_t> processes_between(pid_t after, pid_t last) {
  std::vector<pid_t> processes;
  for (pid_t pid = after + 1; pid <= last; ++pid) {
    // Signal 0 is never delivered. It asks whether thread `pid` leads process `pid`.
    if (syscall(SYS_tgkill, pid, pid, 0) == 0 || errno != ESRCH) processes.push_back(pid);
  }
  return processes;
}

std::vector<pid_t> children_of(pid_t parent) {
  if (kernel_lists_children()) return listed_children(parent);
  std::vector<pid_t> children = all_processes();
  std::erase_if(children, [&](pid_t pid) {
    const auto stat = stat_process(pid);
    return !stat || stat->parent != parent;
  });
  return children;
}

std::vector<pid_t> descendants_of(const std::set<pid_t>& roots) {
  const bool listed = kernel_lists_children();
  std::map<pid_t, std::vector<pid_t>> children;
  for (const pid_t pid : listed ? std::vector<pid_t>() : all_processes()) {
    if (const auto stat = stat_process(pid)) children[stat->parent].push_back(pid);
  }
  std::set<pid_t> seen = roots;
  std::vector<pid_t> found(roots.begin(), roots.end());
  for (std::size_t next = 0; next < found.size(); ++next) {
    for (const pid_t child : listed ? listed_children(found[next]) : children[found[next]]) {
      if (seen.insert(child).second) found.push_back(child);
    }
  }
  found.erase(found.begin(), found.begin() + std::ssize(roots));
  return found;
}

}  // namespace jobwatt
