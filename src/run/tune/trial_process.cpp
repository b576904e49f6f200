#include "run/tune/trial_process.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/error.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "recording/run_folder.hpp"
#include "run/launch/run_token.hpp"
#include "run/launch/supervisor.hpp"
#include "run/launch/wrapper.hpp"

namespace jobwatt::run::tune {
namespace {

/// For a launcher to end its ranks on other nodes.
constexpr Nanos grace_period = 5s;

/// While it lives, a signal that would end this process waits.
class DeferredTermination {
 public:
  DeferredTermination() {
    const sigset_t signals = termination_signals();
    pthread_sigmask(SIG_BLOCK, &signals, &before_);
  }
  DeferredTermination(const DeferredTermination&) = delete;
  DeferredTermination& operator=(const DeferredTermination&) = delete;
  ~DeferredTermination() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

/// It first prints its pid, which is that of its process group.
[[noreturn]] void become_wrapper(const Settings& settings, const std::vector<std::string>& command,
                                 const std::map<std::string, std::string>& variables,
                                 const fs::path& log_path) {
  write_all(STDOUT_FILENO, std::to_string(getpid()));
  prctl(PR_SET_NAME, "jobwatt");  // under a helper's name, its job would not be counted
  const Descriptor log = Descriptor::open(log_path, O_WRONLY | O_CREAT | O_APPEND);
  if (!log) throw Error(cannot("write", log_path));
  dup2(log.get(), STDOUT_FILENO);
  dup2(log.get(), STDERR_FILENO);
  // NOLINTBEGIN(concurrency-mt-unsafe): it has just been forked, and has one thread
  unsetenv(run_variable);  // or it would join a run around the search
  for (const auto& [name, value] : variables) {
    if (value.empty()) unsetenv(name.c_str());
    if (!value.empty()) setenv(name.c_str(), value.c_str(), 1);
  }
  // NOLINTEND(concurrency-mt-unsafe)
  run_wrapped(settings, command);
}

}  // namespace

bool run_trial_process(Settings settings, const std::vector<std::string>& command,
                       const std::map<std::string, std::string>& variables,
                       std::optional<double> limit_s) {
  settings.rounds = 1;
  settings.warmup_rounds = 0;
  settings.replace = false;
  settings.quiet = true;
  const fs::path folder = fs::path(settings.out) / settings.run_id;
  if (!recording::make_run_folder(folder)) throw Error(cannot("record in", folder));

  const DeferredTermination deferred;
  Subprocess wrapper([&] { become_wrapper(settings, command, variables, folder / trial_log); },
                     {.role = "trial", .wait_for_children = 1s});
  Deadline deadline =
      limit_s ? after(from_seconds(std::clamp(*limit_s, 0.0, 1e9))) : Deadline::max();
  bool is_stopped = false;
  for (std::string pid; !wrapper.has_ended();) {
    wrapper.read_some(pid, std::min(deadline, after(100ms)));
    if (wrapper.has_ended() || pid.empty()) continue;
    if (is_stopped && passed(deadline)) {
      wrapper.stop();
      deadline = Deadline::max();
    } else if (!is_stopped && (passed(deadline) || pending_termination())) {
      kill(-parse_integer<pid_t>(pid).value(), SIGTERM);
      is_stopped = true;
      deadline = after(grace_period);
    }
  }
  if (pending_termination())
    print_message("the search was interrupted; the same command goes on with it");
  if (!wrapper.errors().empty()) throw Error(wrapper.errors());
  return is_stopped;
}

}  // namespace jobwatt::run::tune
