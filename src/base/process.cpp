#include "base/process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <vector>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/saturating.hpp"
#include "base/text.hpp"

namespace jobwatt {
namespace {

/// A process's pid in each namespace, from that of /proc inwards.
std::vector<pid_t> nested_pids(const fs::path& file) {
  const std::string text = read_file(file).value_or("");
  std::vector<pid_t> pids;
  std::string_view line = keyed_line(text, "NSpid:");
  while (const auto pid = parse_integer<pid_t>(take_word(line))) pids.push_back(*pid);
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

pid_t pid_from_proc(pid_t shown) {
  const std::size_t depth = depth_below_proc();
  if (depth == 0) return shown;
  const auto pids = nested_pids(fmt::format("/proc/{}/status", shown));
  // A process of a namespace beside ours is as deep, and its pid there may be one of ours too.
  return pids.size() > depth && pid_in_proc(pids[depth]) == shown ? pids[depth] : 0;
}

std::optional<ProcessStat> parse_process_stat(std::string_view text) {
  // The name may hold anything, parentheses included.
  const auto open = text.find('(');
  const auto close = text.rfind(')');
  if (close == std::string_view::npos || open > close) return std::nullopt;
  ProcessStat stat{.name = text.substr(open + 1, close - open - 1)};
  text.remove_prefix(close + 1);

  std::array<std::string_view, 34> field;  // numbered as in proc(5)
  for (std::size_t i = 3; i < field.size(); ++i) field[i] = take_word(text);
  if (field[24].empty()) return std::nullopt;
  const auto number = [&](std::size_t i) { return parse_integer(field[i]).value_or(0); };
  stat.state = field[3].front();
  stat.parent = static_cast<pid_t>(number(4));
  stat.own_ticks = saturating_sum(number(14), number(15));
  stat.system_ticks = number(15);
  stat.reaped_ticks = saturating_sum(number(16), number(17));
  stat.threads = number(20);
  stat.start_ticks = number(22);
  stat.resident_pages = number(24);
  stat.own_faults = saturating_sum(number(10), number(12));
  stat.reaped_faults = saturating_sum(number(11), number(13));
  constexpr std::int64_t pf_forknoexec = 0x40;
  stat.is_bare_fork = (number(9) & pf_forknoexec) != 0;
  stat.ignores_sigchld = (number(33) >> (SIGCHLD - 1) & 1) != 0;
  return stat;
}

std::optional<ProcessStat> stat_process(pid_t pid) {
  const std::string text = read_file(proc_folder(pid) / "stat").value_or("");
  auto stat = parse_process_stat(text);
  if (!stat) return stat;
  stat->name = {};
  stat->parent = pid_from_proc(stat->parent);
  return stat;
}

std::vector<pid_t> ancestors_of(pid_t pid) {
  std::vector<pid_t> ancestors;
  for (auto stat = stat_process(pid); stat && stat->parent > 0; stat = stat_process(stat->parent)) {
    ancestors.push_back(stat->parent);
  }
  return ancestors;
}

std::string command_line_of(pid_t pid) {
  return read_file(proc_folder(pid) / "cmdline").value_or("");
}

std::optional<ProcessIo> parse_process_io(std::string_view text) {
  ProcessIo io;
  int found = 0;
  while (!text.empty()) {
    const std::string_view key = take_word(text);
    const std::string_view value = take_word(text);
    const auto take = [&](std::int64_t& field) {
      const auto number = parse_integer(value);
      field = number.value_or(0);
      found += number ? 1 : 0;
    };
    if (key == "rchar:") take(io.read_bytes);
    if (key == "wchar:") take(io.written_bytes);
    if (key == "read_bytes:") take(io.storage_read_bytes);
    if (key == "write_bytes:") take(io.storage_written_bytes);
  }
  return found == 4 ? std::optional(io) : std::nullopt;
}

void become_helper(std::string_view role) {
  const std::string name = fmt::format("{}{}", helper_prefix, role);
  prctl(PR_SET_NAME, name.c_str());
  // The kernel shows the memory of main()'s arguments, which starts at the invocation name.
  const std::string line = read_file("/proc/self/cmdline").value_or("");
  if (line.empty() || !line.starts_with(program_invocation_name)) return;
  std::fill_n(program_invocation_name, line.size(), '\0');
  name.copy(program_invocation_name, line.size() - 1);
}

void block_all_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
}

void unblock_all_signals() {
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

bool spawn_detached(std::string_view role, std::initializer_list<int> kept,
                    const std::function<void()>& body) {
  const pid_t middle = fork();
  if (middle < 0) return false;
  if (middle > 0) {
    int status = 0;
    while (waitpid(middle, &status, 0) < 0 && errno == EINTR) continue;
    errno = WEXITSTATUS(status);
    return errno == 0;
  }
  block_all_signals();
  setsid();
  if (const pid_t helper = fork(); helper != 0) _exit(helper < 0 ? errno : 0);
  try {
    drop_descriptors_except(kept);
    become_helper(role);
    body();
  } catch (...) {
    _exit(1);  // never back into the caller's code
  }
  _exit(0);
}

std::vector<char*> c_strings(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

std::vector<int> open_descriptors() {
  std::vector<int> descriptors;
  for (const std::string& name : list_folder("/proc/self/fd")) {
    const int fd = parse_integer<int>(name).value_or(-1);
    // The listing names its own descriptor too, which is closed by now.
    if (fcntl(fd, F_GETFD) >= 0) descriptors.push_back(fd);
  }
  return descriptors;
}

std::string host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  if (gethostname(name.data(), name.size() - 1) != 0) return "localhost";
  return name.data();
}

}  // namespace jobwatt
