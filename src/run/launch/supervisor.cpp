#include "run/launch/supervisor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/process.hpp"

namespace jobwatt::run {
namespace {

bool asks_to_end(int signal) {
  return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

bool asks_to_stop(int signal) {
  return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/// Returns if the default action does not end this process.
void raise_with_default_action(int signal) {
  const auto handler = std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  kill(getpid(), signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  pthread_sigmask(SIG_BLOCK, &only, nullptr);
  if (handler != SIG_ERR) std::signal(signal, handler);
}

/// The I/O of the children that this process has reaped: the process's figures have them, and its
/// thread's do not.
ProcessIo reaped_io() {
  const std::string own_text = read_file("/proc/thread-self/io").value_or("");
  const auto own = parse_process_io(own_text);
  const auto all = parse_process_io(read_file("/proc/self/io").value_or(""));
  if (!own || !all) return {};
  return {.read_bytes = all->read_bytes - own->read_bytes - std::ssize(own_text),
          .written_bytes = all->written_bytes - own->written_bytes};
}

std::int64_t microseconds_in(const timeval& time) { return time.tv_sec * 1'000'000 + time.tv_usec; }

[[noreturn]] void become_job(const std::vector<std::string>& command, const Environment& variables,
                             const InheritedProcessState& inherited_state, pid_t wrapper) {
  // SIGKILL cannot be forwarded.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != wrapper) kill(getpid(), SIGKILL);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): a forked child has one thread
  for (const auto& [name, value] : variables.variables) setenv(name.c_str(), value.c_str(), 1);
  std::vector<std::string> words = command;
  const std::vector<char*> arguments = c_strings(words);
  inherited_state.restore();
  execvp(arguments.front(), arguments.data());
  const bool absent = errno == ENOENT;
  print_message(absent && command.front().find('/') == std::string::npos
                    ? command.front() + ": command not found"
                    : cannot("run", command.front()));
  _exit(absent ? 127 : 126);
}

}  // namespace

InheritedProcessState::InheritedProcessState() : descriptors_(open_descriptors()) {
  // A closed standard stream stays closed for the job, but none of our sockets may take its number.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR | O_CLOEXEC);
  }
  // A message to a closed pipe must not end the wrapper, and with it the job.
  sigset_t from_our_writes;
  sigemptyset(&from_our_writes);
  for (const int signal : {SIGPIPE, SIGTTOU, SIGXFSZ}) sigaddset(&from_our_writes, signal);
  pthread_sigmask(SIG_BLOCK, &from_our_writes, &blocked_);
  // While it is ignored, the kernel throws exit statuses away.
  ignored_children_ = std::signal(SIGCHLD, SIG_DFL) == SIG_IGN;
}

void InheritedProcessState::restore() const {
  if (ignored_children_) std::signal(SIGCHLD, SIG_IGN);
  pthread_sigmask(SIG_SETMASK, &blocked_, nullptr);
}

void InheritedProcessState::let_go() {
  // Hydra kills every rank once this socket closes, which would leave no time to pass on how the
  // job crashed. It closes with the wrapper instead.
  const int pmi_socket = Environment::current().integer("PMI_FD").value_or(-1);
  const Descriptor null = Descriptor::open("/dev/null", O_RDWR);
  for (const int fd : std::exchange(descriptors_, {})) {
    if (fd > STDERR_FILENO && fd != pmi_socket) ::close(fd);
    if (fd < STDERR_FILENO) dup3(null.get(), fd, O_CLOEXEC);
  }
}

Supervisor::Supervisor(const InheritedProcessState& inherited_state)
    : inherited_state_(inherited_state) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  signals_ = Descriptor(signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!signals_) throw Error(cannot("watch", "signals"));
  // Orphans then stay in the job's tree, and what they use is counted.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void Supervisor::start(const std::vector<std::string>& command, const Environment& variables) {
  const pid_t wrapper = getpid();
  const pid_t job = fork();
  if (job < 0) throw Error(cannot("start", command.front()));
  if (job == 0) become_job(command, variables, inherited_state_, wrapper);
  adopt(job);
}

void Supervisor::adopt(pid_t job) {
  job_ = job;
  // The detector is forked after the job, so that the job has had every signal that it sees.
  if (!detector_) detector_.emplace();
  usage_ = {};
  io_before_ = reaped_io();
}

std::optional<recording::ExecutionEnd> Supervisor::handle_events() {
  signalfd_siginfo info{};
  while (::read(signals_.get(), &info, sizeof info) == sizeof info) {
    const auto signal = static_cast<int>(info.ssi_signo);
    const auto sender = static_cast<pid_t>(info.ssi_pid);
    if (asks_to_end(signal)) termination_ = signal;
    if (signal != SIGCHLD && sender != getpid() && sender != detector_->pid()) forward(signal);
  }
  return reap();
}

void Supervisor::forward(int signal) {
  const bool went_to_group = detector_->also_got(signal);
  const pid_t group = getpgid(job_);
  if (went_to_group && group != getpgrp() && getpgrp() == getpid()) {
    // The job made a group of its own. Without the wrapper it would have led ours and stayed in it,
    // so its whole group would have had the signal.
    kill(-group, signal);
  } else if (!went_to_group || (signal == SIGCONT && stopped_job_)) {
    // A stop that we forwarded may have reached the job after the group's SIGCONT.
    kill(job_, signal);
    stopped_job_ = asks_to_stop(signal) || (stopped_job_ && signal != SIGCONT);
  }
}

void Supervisor::stop_as(int signal) {
  if (signal == SIGTTIN || signal == SIGTTOU) {
    // Without the wrapper, the job's group would have been the terminal's foreground group.
    const Descriptor terminal = Descriptor::open("/dev/tty");
    const pid_t group = getpgid(job_);
    if (group != getpgrp() && tcgetpgrp(terminal.get()) == getpid() &&
        tcsetpgrp(terminal.get(), group) == 0) {
      kill(-group, SIGCONT);
      return;
    }
  }
  detector_->continue_with(job_);
  raise_with_default_action(signal);
}

std::optional<recording::ExecutionEnd> Supervisor::reap() {
  std::optional<recording::ExecutionEnd> ending;
  int status = 0;
  rusage used{};
  for (pid_t child = 0; (child = wait4(-1, &status, WNOHANG | WUNTRACED, &used)) > 0;) {
    if (WIFSTOPPED(status)) {
      if (child == job_) stop_as(WSTOPSIG(status));
      continue;
    }
    usage_.add({.user_us = microseconds_in(used.ru_utime),
                .system_us = microseconds_in(used.ru_stime),
                .max_rss_bytes = used.ru_maxrss * 1024,
                .minor_faults = used.ru_minflt,
                .major_faults = used.ru_majflt});
    if (child != job_) continue;
    ending = ending_of(status);
    usage_.add_ending(status);
  }
  if (!ending) return std::nullopt;
  const ProcessIo io = reaped_io();
  usage_.read_bytes = io.read_bytes - io_before_.read_bytes;
  usage_.written_bytes = io.written_bytes - io_before_.written_bytes;
  ending->usage = usage_.usage();
  ending->tasks = usage_;
  return ending;
}

std::optional<int> Supervisor::termination() {
  if (const auto signal = pending_termination()) termination_ = signal;
  return termination_;
}

sigset_t termination_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    struct sigaction action{};
    if (asks_to_end(signal) && sigaction(signal, nullptr, &action) == 0 &&
        action.sa_handler != SIG_IGN) {
      sigaddset(&signals, signal);
    }
  }
  return signals;
}

std::optional<int> pending_termination() {
  sigset_t pending;
  sigpending(&pending);
  for (int signal = 1; signal < SIGRTMIN; ++signal) {
    if (asks_to_end(signal) && sigismember(&pending, signal) == 1) return signal;
  }
  return std::nullopt;
}

recording::ExecutionEnd ending_of(int status) {
  recording::ExecutionEnd ending{.time = BootClock::now()};
  if (WIFEXITED(status)) ending.exit_code = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) ending.signal = WTERMSIG(status);
  return ending;
}

void exit_like(const recording::ExecutionEnd& ending) {
  if (ending.signal) {
    prctl(PR_SET_DUMPABLE, 0);  // our core would replace the job's
    raise_with_default_action(*ending.signal);
  }
  _exit(ending.signal ? 128 + *ending.signal : ending.exit_code.value_or(0));
}

}  // namespace jobwatt::run
