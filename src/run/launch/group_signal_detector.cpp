#include "run/launch/group_signal_detector.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <vector>

#include "base/process.hpp"

namespace jobwatt::run {
namespace {

struct SignalQuery {
  int number = 0;
  int signal = 0;
  pid_t stopped_job = 0;
};

struct SignalAnswer {
  int number = 0;
  bool got = false;
};

bool is_stopped(pid_t pid) { return stat_process(pid).value_or(ProcessStat{}).state == 'T'; }

/// Whoever continues the job alone does not know of the wrapper, so this continues the wrapper too.
/// It also returns at the wrapper's next query, which is about the SIGCONT that woke it.
void continue_wrapper_with_job(int socket, pid_t wrapper, pid_t job) {
  while (!await_readable(socket, after(50ms))) {
    if (!is_stopped(job) && is_stopped(wrapper)) {
      kill(wrapper, SIGCONT);
      return;
    }
  }
}

/// The signals that have come lately. They expire, because one that came after the wrapper had
/// asked about it would be mistaken for the next of its kind, which would then not be forwarded.
class RecentSignals {
 public:
  RecentSignals() {
    sigset_t all;
    sigfillset(&all);
    signals_ = Descriptor(signalfd(-1, &all, SFD_NONBLOCK));
  }

  int fd() const { return signals_.get(); }

  void update() {
    std::erase_if(seen_, [](const SeenSignal& seen) { return passed(seen.expiry); });
    signalfd_siginfo info{};
    while (::read(fd(), &info, sizeof info) == sizeof info) {
      seen_.push_back({static_cast<int>(info.ssi_signo), after(250ms)});
    }
  }

  bool take(int signal, Deadline deadline) {
    for (bool waiting = true; waiting; waiting = await_readable(fd(), deadline)) {
      update();
      const auto seen = std::ranges::find(seen_, signal, &SeenSignal::signal);
      if (seen == seen_.end()) continue;
      seen_.erase(seen);
      return true;
    }
    return false;
  }

 private:
  struct SeenSignal {
    int signal;
    Deadline expiry;
  };

  Descriptor signals_;
  std::vector<SeenSignal> seen_;
};

[[noreturn]] void answer_queries(int socket, pid_t wrapper) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  drop_descriptors_except({socket});
  become_helper("witness");
  for (RecentSignals recent;; recent.update()) {
    std::array<pollfd, 2> watched{{{socket, POLLIN}, {recent.fd(), POLLIN}}};
    poll(watched.data(), watched.size(), -1);
    if (watched[0].revents == 0) continue;
    SignalQuery query;
    if (recv(socket, &query, sizeof query, 0) != sizeof query) _exit(0);
    if (query.stopped_job != 0) {
      continue_wrapper_with_job(socket, wrapper, query.stopped_job);
      continue;
    }
    const SignalAnswer answer{query.number, recent.take(query.signal, after(5ms))};
    send(socket, &answer, sizeof answer, MSG_NOSIGNAL);
  }
}

}  // namespace

GroupSignalDetector::GroupSignalDetector() {
  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  if (!ours) return;
  socket_ = std::move(ours);
  const pid_t wrapper = getpid();
  pid_ = fork();
  if (pid_ == 0) answer_queries(theirs.get(), wrapper);
}

GroupSignalDetector::~GroupSignalDetector() {
  // If it has been reaped, its number may be another process's by now.
  if (pid_ <= 0 || waitpid(pid_, nullptr, WNOHANG) != 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool GroupSignalDetector::also_got(int signal) {
  const SignalQuery query{.number = ++queries_, .signal = signal};
  if (send(socket_.get(), &query, sizeof query, MSG_NOSIGNAL | MSG_DONTWAIT) < 0) return false;
  // In doubt the signal is forwarded: a duplicate does less harm than a loss.
  const Deadline deadline = after(500ms);
  SignalAnswer answer;
  while (await_readable(socket_.get(), deadline) &&
         recv(socket_.get(), &answer, sizeof answer, 0) == sizeof answer) {
    if (answer.number == query.number) return answer.got;
  }
  return false;
}

void GroupSignalDetector::continue_with(pid_t job) {
  const SignalQuery query{.stopped_job = job};
  send(socket_.get(), &query, sizeof query, MSG_NOSIGNAL | MSG_DONTWAIT);
}

}  // namespace jobwatt::run
