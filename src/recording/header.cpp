#include "recording/header.hpp"

#include <fmt/format.h>

#include "base/files.hpp"
#include "base/process.hpp"

namespace jobwatt::recording {
namespace {

const std::string& own_pid_namespace() {
  static const std::string name = [] {
    std::error_code unreadable;
    return read_trimmed("/proc/sys/kernel/random/boot_id").value_or("") + ' ' +
           fs::read_symlink("/proc/self/ns/pid", unreadable).native();
  }();
  return name;
}

}  // namespace

ProcessIdentity ProcessIdentity::of(int pid) {
  return {.pid = pid,
          .start_ticks = stat_process(pid).value_or(ProcessStat{}).start_ticks,
          .pid_namespace = own_pid_namespace()};
}

std::string ProcessIdentity::key() const {
  return fmt::format("{} {} {}", pid_namespace, pid, start_ticks);
}

std::optional<bool> ProcessIdentity::alive() const {
  if (pid_namespace != own_pid_namespace()) return std::nullopt;
  const auto stat = stat_process(pid);
  return stat && stat->start_ticks == start_ticks && stat->state != 'Z';
}

}  // namespace jobwatt::recording
