#include "run/plugins/containment.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/packing.hpp"
#include "base/proc_folder.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "run/plugins/plugin_set.hpp"

namespace jobwatt {
namespace {

constexpr std::size_t flood_bytes = 1U << 20;
constexpr std::size_t kept_bytes = 4096;
// Enough for the last command of a pipeline to finish writing.
constexpr Nanos children_timeout = 1s;

struct Channel {
  Descriptor ours;
  Descriptor theirs;
};

Channel open_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw Error(cannot("make", "a pipe"));
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

Deadline end_of(Nanos timeout, Nanos more = 0s) {
  return timeout > 0s ? after(timeout + more) : Deadline::max();
}

[[noreturn]] void become_task(const Task& task, int output, int errors) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setpgid(0, 0);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  for (int signal = 1; signal < SIGRTMIN; ++signal) std::signal(signal, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  try {
    task.body();
  } catch (const std::exception& error) {
    write_all(errors, std::string_view(error.what()).substr(0, kept_bytes));
    _exit(1);
  }
  _exit(0);
}

std::optional<std::string> failure_in(int status) {
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0) return std::nullopt;
  if (WIFEXITED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGXFSZ) return "flooded a file, and was ended";
  // NOLINTNEXTLINE(concurrency-mt-unsafe): a keeper has one thread
  const std::string name = lower_case(strsignal(WTERMSIG(status)));
  return fmt::format("crashed with signal {} ({})", WTERMSIG(status), name);
}

/// The parent of one task, and of all its orphans, whatever group or session they move to.
class Keeper {
 public:
  explicit Keeper(const Task& task) : timeout_(task.timeout), deadline_(end_of(task.timeout)) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    std::signal(SIGCHLD, SIG_DFL);
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGCHLD);
    endings_ = Descriptor(signalfd(-1, &endings, SFD_CLOEXEC | SFD_NONBLOCK));
    task_ = endings_ ? fork() : -1;
    if (task_ < 0) throw Error(cannot("start", "a process"));
    if (task_ == 0) become_task(task, output_.theirs.get(), errors_.theirs.get());
    output_.theirs.close();
  }

  TaskOutcome keep(int caller) && {
    std::optional<std::string> reason;
    while (reap() && !reason && !passed(deadline_)) {
      std::array<pollfd, 3> watched{
          {{caller, POLLIN}, {endings_.get(), POLLIN}, {output_.ours.get(), POLLIN}}};
      poll(watched.data(), watched.size(), milliseconds_until(deadline_));
      read_output();
      if (watched[0].revents != 0) reason = "was interrupted";
      if (printed_bytes_ > flood_bytes) reason = "flooded its output, and was ended";
    }
    if (!reason && !status_) reason = "was ended at its timeout of " + format_duration(timeout_);
    outcome_.left_children = status_ && reap();
    outcome_.failure = reason ? reason : failure_in(*status_);
    end_descendants();
    read_output();
    std::array<char, kept_bytes> error_text;
    if (const ssize_t size = ::read(errors_.ours.get(), error_text.data(), kept_bytes); size > 0) {
      outcome_.failure = "failed: " + std::string(error_text.data(), size);
    }
    return std::move(outcome_);
  }

 private:
  /// False once there is no child left.
  bool reap() {
    signalfd_siginfo info{};
    while (::read(endings_.get(), &info, sizeof info) > 0) continue;
    int status = 0;
    pid_t child = 0;
    while ((child = waitpid(-1, &status, WNOHANG)) > 0) {
      if (child != task_) continue;
      status_ = status;
      deadline_ = std::min(deadline_, after(children_timeout));
    }
    return child == 0;
  }

  void read_output() {
    std::array<char, 1U << 16> chunk;
    const ssize_t size = ::read(output_.ours.get(), chunk.data(), chunk.size());
    if (size == 0) output_.ours.close();
    if (size <= 0) return;
    printed_bytes_ += size;
    std::string& printed = outcome_.printed.append(chunk.data(), size);
    if (printed.size() > kept_bytes) printed.erase(0, printed.size() - kept_bytes);
  }

  /// Each one that dies leaves its own children to us. One that hangs in the kernel is given up.
  void end_descendants() {
    if (!status_) kill(-task_, SIGKILL);
    for (const Deadline deadline = after(time_to_end_a_plugin / 2); reap() && !passed(deadline);) {
      for (const std::string& name : list_folder("/proc")) {
        const auto shown = parse_integer<pid_t>(name);
        const pid_t pid = shown ? pid_from_proc(*shown) : 0;
        siginfo_t info{};
        const bool is_child =
            pid > 0 && waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
        if (is_child) kill(pid, SIGKILL);
      }
      await_readable(endings_.get(), after(20ms));
    }
  }

  Nanos timeout_;
  Deadline deadline_;
  Channel output_ = open_pipe();
  Channel errors_ = open_pipe();
  Descriptor endings_;
  pid_t task_ = 0;
  std::optional<int> status_;
  std::size_t printed_bytes_ = 0;
  TaskOutcome outcome_;
};

[[noreturn]] void become_keeper(const Task& task, int caller) {
  const Instant start = BootClock::now();
  TaskOutcome outcome;
  try {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    setsid();
    drop_descriptors_except({caller});
    become_helper("keeper");
    outcome = Keeper(task).keep(caller);
  } catch (const std::exception& error) {
    outcome.failure = fmt::format("failed: {}", error.what());
  }
  outcome.seconds = to_seconds(BootClock::now() - start);
  write_all(caller, pack(outcome));
  _exit(0);
}

/// A keeper, as its caller sees it.
class KeptTask {
 public:
  explicit KeptTask(const Task& task) : deadline_(end_of(task.timeout, time_to_end_a_plugin)) {
    std::array<int, 2> ends{-1, -1};
    const bool connected = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0;
    socket_ = Descriptor(ends[0]);
    const Descriptor theirs(ends[1]);
    keeper_ = connected ? fork() : -1;
    if (keeper_ == 0) become_keeper(task, theirs.get());
    if (keeper_ < 0) problem_ = cannot("start", "a process");
  }

  TaskOutcome await(int cancel) {
    if (keeper_ < 0) return {.failure = "failed: " + problem_};
    std::array<pollfd, 2> watched{{{socket_.get(), POLLIN}, {cancel, POLLIN}}};
    while (poll(watched.data(), watched.size(), milliseconds_until(deadline_)) < 0) continue;
    // To a keeper that is still at work, this is the order to end.
    shutdown(socket_.get(), SHUT_WR);
    await_readable(socket_.get(), std::min(deadline_, after(time_to_end_a_plugin)));
    std::string bytes(4 * kept_bytes, '\0');
    const ssize_t size = recv(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
    // A keeper that was kept from running goes on to end its task by itself.
    waitpid(keeper_, nullptr, size < 0 ? WNOHANG : 0);
    bytes.resize(std::max<ssize_t>(size, 0));
    return unpack<TaskOutcome>(bytes).value_or(
        TaskOutcome{.failure = size < 0 ? "did not end at its timeout" : "was killed"});
  }

 private:
  Deadline deadline_;
  Descriptor socket_;
  pid_t keeper_ = -1;
  std::string problem_;
};

}  // namespace

std::vector<TaskOutcome> run_contained(const std::vector<Task>& tasks, int cancel) {
  std::vector<KeptTask> running(tasks.begin(), tasks.end());
  std::vector<TaskOutcome> outcomes;
  outcomes.reserve(tasks.size());
  for (KeptTask& task : running) outcomes.push_back(task.await(cancel));
  return outcomes;
}

}  // namespace jobwatt
