#include "base/child_processes.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <utility>

#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace jobwatt {
namespace {

std::vector<pid_t> pids_named_in(const fs::path& folder) {
  std::vector<pid_t> pids;
  for (const std::string& name : list_folder(folder)) {
    const auto shown = parse_integer<pid_t>(name);
    if (const pid_t pid = shown ? pid_from_proc(*shown) : 0; pid > 0) pids.push_back(pid);
  }
  return pids;
}

/// The processes, but not the threads, with an id above `after` and up to `last`.
std::vector<pid_t> processes_between(pid_t after, pid_t last) {
  std::vector<pid_t> processes;
  for (pid_t pid = after + 1; pid <= last; ++pid) {
    // Signal 0 is never delivered. It asks whether thread `pid` leads process `pid`.
    if (syscall(SYS_tgkill, pid, pid, 0) == 0 || errno != ESRCH) processes.push_back(pid);
  }
  return processes;
}

}  // namespace

bool kernel_lists_children() { return ::access("/proc/thread-self/children", F_OK) == 0; }

std::vector<pid_t> parse_children(std::string_view list) {
  std::vector<pid_t> children;
  while (const auto shown = parse_integer<pid_t>(take_word(list))) {
    if (const pid_t child = pid_from_proc(*shown); child > 0) children.push_back(child);
  }
  return children;
}

std::vector<pid_t> listed_children(pid_t parent) {
  std::vector<pid_t> children;
  const fs::path threads = proc_folder(parent) / "task";
  for (const std::string& thread : list_folder(threads)) {
    const auto more = parse_children(read_file(threads / thread / "children").value_or(""));
    children.insert(children.end(), more.begin(), more.end());
  }
  return children;
}

std::vector<pid_t> threads_of(pid_t process) {
  return pids_named_in(proc_folder(process) / "task");
}

std::vector<pid_t> all_processes() { return pids_named_in("/proc"); }

std::vector<pid_t> NewProcesses::list(pid_t newest_pid) const {
  // In a longer time the ids may have gone all the way round.
  const bool is_recent = BootClock::now() - older_.time < 10s;
  const pid_t fresh_ids = newest_pid - older_.pid;
  if (older_.pid > 0 && is_recent && fresh_ids >= 0 && fresh_ids < 4096) {
    return processes_between(older_.pid, newest_pid);
  }
  std::vector<std::pair<std::int64_t, pid_t>> by_age;
  for (const pid_t pid : all_processes()) {
    if (const auto stat = stat_process(pid)) by_age.emplace_back(stat->start_ticks, pid);
  }
  std::ranges::sort(by_age);
  std::vector<pid_t> pids(by_age.size());
  std::ranges::transform(by_age, pids.begin(), [](const auto& entry) { return entry.second; });
  return pids;
}

void NewProcesses::mark(pid_t newest_pid) {
  older_ = std::exchange(newer_, {newest_pid, BootClock::now()});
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
