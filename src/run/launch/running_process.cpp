#include "run/launch/running_process.hpp"

#include <unistd.h>

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "base/child_processes.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "measure/sources/common/describe.hpp"
#include "measure/sources/common/sensor_file.hpp"
#include "measure/sources/job/program_name.hpp"

namespace jobwatt::run {
namespace {

/// The first number after `key` in /proc/PID/status.
std::optional<std::int64_t> status_number(pid_t pid, std::string_view key) {
  return measure::keyed_number(read_file(proc_folder(pid) / "status").value_or(""), key);
}

void refuse_thread(pid_t pid) {
  const auto group = status_number(pid, "Tgid:");
  const pid_t process = group ? pid_from_proc(static_cast<pid_t>(*group)) : pid;
  if (process == pid) return;
  throw Error(
      fmt::format("{} is a thread; to measure its whole process, give --pid {}", pid, process));
}

/// In "./job & jobwatt run --pid $!" the process may still be the shell or `env`, and would show
/// their name and variables.
void await_program(const RunningProcess& process) {
  const auto is_starting = [&] {
    const bool is_fork = stat_process(process.pid).value_or(ProcessStat{}).is_bare_fork;
    return process.age() < (is_fork || command_line_of(process.pid).empty() ? 500ms : 100ms);
  };
  const Deadline deadline = after(500ms);
  while (is_starting() && !process.has_ended() && !passed(deadline))
    std::this_thread::sleep_for(5ms);
}

/// Once its first thread has ended, a process shows its command and variables only under the
/// others.
std::optional<fs::path> folder_with_command(pid_t pid) {
  const fs::path threads = proc_folder(pid) / "task";
  for (const std::string& thread : list_folder(threads)) {
    if (!read_file(threads / thread / "cmdline", 1).value_or("").empty()) return threads / thread;
  }
  return std::nullopt;
}

/// False if /proc shows no program in it.
bool read_program(RunningProcess& process) {
  const std::optional<fs::path> folder = folder_with_command(process.pid);
  if (!folder) return false;
  const std::optional<std::string> variables = read_file(*folder / "environ");
  if (!variables && errno != EACCES && errno != EPERM) return false;
  if (!variables) {
    throw Error(fmt::format(
        R"(cannot measure process {}: {}, so /proc hides its I/O and its choice of GPUs; run jobwatt as {}, or measure the whole node with "jobwatt start")",
        process.pid,
        process.uid == geteuid() ? "it is privileged or forbids inspection"
                                 : fmt::format("it belongs to another user (uid {})", process.uid),
        process.uid == geteuid() ? "root" : "that user"));
  }
  process.environment = Environment::parse(*variables);
  const std::string line = read_file(*folder / "cmdline").value_or("");
  // A program that rewrites its title pads it with NULs.
  for (const std::string_view word :
       split(std::string_view(line).substr(0, line.find_last_not_of('\0') + 1), '\0'))
    process.command.emplace_back(word);
  process.name =
      measure::program_name(read_trimmed(proc_folder(process.pid) / "comm").value_or(""), line);
  std::error_code hidden;
  process.working_folder = fs::read_symlink(*folder / "cwd", hidden);
  return true;
}

}  // namespace

RunningProcess RunningProcess::find(pid_t pid) {
  if (pid == getpid()) throw Error(fmt::format("process {} is this jobwatt itself", pid));
  const std::optional<ProcessStat> stat = stat_process(pid);
  if (!stat) {
    throw Error(fmt::format(
        "{} shows no process {}; it may have ended, or run on another node or in a container",
        host_name(), pid));
  }
  refuse_thread(pid);
  RunningProcess process{.pid = pid, .start_ticks = stat->start_ticks};
  await_program(process);
  process.uid = static_cast<uid_t>(status_number(pid, "Uid:").value_or(geteuid()));
  const bool has_program = read_program(process);
  if (process.has_ended()) throw Error(fmt::format("process {} has ended already", pid));
  if (!has_program || process.name.starts_with(helper_prefix)) {
    throw Error(fmt::format("process {} is {}, and no job to measure", pid,
                            has_program ? "a helper of jobwatt" : "a part of the kernel"));
  }
  return process;
}

Nanos RunningProcess::age() const {
  return std::max<Nanos>(BootClock::now() - Instant(start_ticks * measure::clock_tick()), 0s);
}

bool RunningProcess::has_ended() const {
  const std::optional<ProcessStat> stat = stat_process(pid);
  if (!stat || stat->start_ticks != start_ticks) return true;
  // A process also shows as a zombie while only its first thread has ended.
  return (stat->state == 'Z' || stat->state == 'X') && stat->threads <= 1;
}

}  // namespace jobwatt::run
