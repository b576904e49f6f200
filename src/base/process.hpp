#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/files.hpp"

// /proc numbers processes as the pid namespace does in which it was mounted. After "unshare --pid"
// that is an outer one, where our pids name strangers. Every pid in jobwatt is of its own
// namespace, so each one that goes into /proc or comes out of it passes through these.

namespace jobwatt {

/// The folder of that process. It does not exist if /proc does not show the process.
fs::path proc_folder(pid_t pid);

/// Our pid for one that /proc gave, or 0 if that process is outside our namespace.
pid_t pid_from_proc(pid_t shown);

/// The fields of /proc/PID/stat that we use. Times are in clock ticks.
struct ProcessStat {
  std::string_view name;  ///< Points into the parsed text.
  char state = '?';
  pid_t parent = 0;
  std::int64_t own_ticks = 0;
  std::int64_t system_ticks = 0;  ///< Part of `own_ticks`.
  std::int64_t reaped_ticks = 0;
  std::int64_t threads = 0;
  std::int64_t start_ticks = 0;
  std::int64_t resident_pages = 0;
  std::int64_t own_faults = 0;
  std::int64_t reaped_faults = 0;
  bool is_bare_fork = false;  ///< It has executed no program since it was forked.
  bool ignores_sigchld = false;
};

std::optional<ProcessStat> parse_process_stat(std::string_view text);

/// Without the name. Nothing if there is no such process.
std::optional<ProcessStat> stat_process(pid_t pid);

/// From the parent upwards, as far as they can be seen.
std::vector<pid_t> ancestors_of(pid_t pid);

/// Its arguments, each ending in NUL; empty if it cannot be seen.
std::string command_line_of(pid_t pid);

/// The fields of /proc/PID/io: bytes through system calls, and bytes that reached storage.
struct ProcessIo {
  std::int64_t read_bytes = 0;
  std::int64_t written_bytes = 0;
  std::int64_t storage_read_bytes = 0;
  std::int64_t storage_written_bytes = 0;
};

std::optional<ProcessIo> parse_process_io(std::string_view text);

/// Our helper processes' names start with this, so that they are never taken for the job's.
inline constexpr std::string_view helper_prefix = "jw-";

/// Renames this forked process to "jw-ROLE" for ps and pkill, its command line included: a signal
/// aimed at "jobwatt" or at the job by name must not hit it. The arguments of main() are lost.
void become_helper(std::string_view role);

void block_all_signals();
void unblock_all_signals();

/// Runs `body` in a helper process that is neither our child nor in our session, and that has
/// every signal blocked and only the `kept` descriptors. False, with errno, if it cannot be forked.
bool spawn_detached(std::string_view role, std::initializer_list<int> kept,
                    const std::function<void()>& body);

/// For exec: pointers into `words`, and a null one at the end.
std::vector<char*> c_strings(std::vector<std::string>& words);

std::vector<int> open_descriptors();

std::string host_name();

}  // namespace jobwatt
