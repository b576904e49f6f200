#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "launch/watchers.hpp"
#include "sampler/sampler_link.hpp"

namespace jobwatt {
namespace {

// SIGTERM may be the job's end or only a warning from "sbatch --signal". A watcher that stayed
// after the end would hold the nodes until Slurm kills it, so it stays only while it is asked to.
constexpr Nanos patience_after_signal = 1s;

void say(std::string_view line) { write_all(STDOUT_FILENO, std::string(line) + '\n'); }

class Watcher {
 public:
  Watcher(const Placement& placement, const Environment& environment)
      : placement_(placement), environment_(environment) {}

  /// False once the run is over.
  bool obey(std::string_view line) {
    const std::string_view order = take_word(line);
    if (order == watch_line::prepare) {
      if (!link_) link_.emplace(placement_.plan, environment_);
      stay_ = placement_.stay;
      stay_.key = random_hex(16);
      stay_.round = parse_integer<int>(take_word(line)).value_or(0);
      stay_.warmup = !take_word(line).empty();
      link_->prepare(stay_);
      say(watch_line::ok);
    } else if (order == watch_line::begin && link_) {
      stay_.begin = BootClock::now();
      link_->begin(stay_);
    } else if (order == watch_line::end || order == watch_line::finish) {
      end({.time = BootClock::now()}, order == watch_line::finish);
      say(watch_line::ok);
    }
    return order != watch_line::finish;
  }

  void end(const StayEnd& ending, bool leaving) {
    stay_.end = ending;
    if (link_) link_->end(stay_, leaving);
  }

  int fd() const { return link_ ? link_->fd() : -1; }
  void attend() {
    if (link_) link_->attend();
  }

 private:
  const Placement& placement_;
  const Environment& environment_;
  std::optional<SamplerLink> link_;
  Stay stay_;
};

}  // namespace

int watch_node(const Environment& environment) {
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_SETMASK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  Descriptor termination(signalfd(-1, &signals, SFD_CLOEXEC));

  Settings own;
  own.node_name = environment.text("JOBWATT_NODE_NAME");
  Placement placement = place_wrapper(own, {}, environment);
  if (!placement.outer)
    throw UsageError(R"("jobwatt watch" is started by "jobwatt run", not by hand)");
  placement.stay = {.role = Role::watch};
  Watcher watcher(placement, environment);
  say(watch_line::ok);

  LineReader orders(STDIN_FILENO);
  Deadline giving_up = Deadline::max();
  while (!orders.has_ended() && !passed(giving_up)) {
    std::array<pollfd, 3> watched{
        {{termination.get(), POLLIN}, {orders.fd(), POLLIN}, {watcher.fd(), POLLIN}}};
    poll(watched.data(), watched.size(), milliseconds_until(giving_up));
    if (watched[0].revents != 0) {
      termination.close();
      say(watch_line::signalled);
      giving_up = after(patience_after_signal);
    }
    while (const auto line = orders.next(after(0s))) {
      if (!watcher.obey(*line)) return 0;
      if (!termination) giving_up = after(patience_after_signal);
    }
    watcher.attend();
  }
  watcher.end({.time = BootClock::now(), .lost = true}, true);
  return 0;  // a failed step would become the job's derived exit code
}

}  // namespace jobwatt
