#include "run/python/attach.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "measure/sampler/sampler_link.hpp"
#include "recording/tail.hpp"
#include "run/launch/run_membership.hpp"
#include "run/launch/watch_protocol.hpp"
#include "run/python/round_reader.hpp"

namespace jobwatt::run::python {
namespace {

constexpr Nanos idle_pause = 500ms;
constexpr Nanos storage_timeout = 20s;

/// Rounds are read back from the recording, so the sampler's fallback to another folder is no help.
void require_writable(const fs::path& folder) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure || ::access(folder.c_str(), W_OK) != 0) {
    throw Error(cannot("record in", folder, failure ? failure.value() : errno) +
                R"(; choose another folder with the setting "out")");
  }
}

class PythonSampler {
 public:
  PythonSampler(measure::SamplerPlan plan, const Environment& environment, bool live,
                const views::Output& out)
      : plan_(std::move(plan)),
        link_(plan_, environment),
        live_(live),
        out_(out),
        reader_(live ? out : views::Output()) {}

  /// An execution that never begins has every sensor found and read once.
  void get_ready() {
    prepare();
    link_.end(execution_, false);
    out_(json_line(Object().add("folder", plan_.folder.native()).done()));
  }

  /// False once the run is over.
  bool handle_command(std::string_view line) {
    const std::string_view order = take_word(line);
    const auto stamp = parse_integer(take_word(line));
    const Instant time = stamp ? Instant(Nanos(*stamp)) : BootClock::now();
    if (order == "prepare" && !reader_.is_open()) {
      prepare();
      out_("{}\n");
    } else if (order == "begin" && !reader_.is_open()) {
      execution_.begin = time;
      link_.begin(execution_);
      reader_.open(execution_, prepared_);
    } else if (order == "end" && reader_.is_open()) {
      end(time);
    } else if (order == "close") {
      leave({.time = time});
    } else {
      throw Error(fmt::format(R"(the order "{}" makes no sense now)", printable(order)));
    }
    return order != "close";
  }

  void leave(const recording::ExecutionEnd& ending) {
    execution_.end = ending;
    link_.end(execution_, true);
  }

  void wait_for(int fd) {
    const bool is_streaming = live_ && reader_.is_open();
    if (passed(next_look_)) {
      if (is_streaming) link_.flush();
      next_look_ = after(plan_.settings.period.value_or(100ms));
    }
    // The sampler needs a moment to write what it was asked for.
    const Deadline deadline = is_streaming ? std::min(next_look_, after(20ms)) : after(idle_pause);
    std::array<pollfd, 2> watched{{{fd, POLLIN}, {link_.fd(), POLLIN}}};
    poll(watched.data(), watched.size(), milliseconds_until(deadline));
    link_.handle_events();
    if (watched[0].revents == 0) read_on();
  }

 private:
  void prepare() {
    execution_ = {.key = random_hex(16), .round = rounds_, .is_parent = true};
    // Readings are timed to the microsecond, rounded down.
    prepared_ = BootClock::now() - 1us;
    link_.prepare(execution_);
    if (link_.recording().empty()) throw Error("the sampler did not start");
  }

  void end(Instant time) {
    ++rounds_;
    reader_.end_at(time);
    execution_.end = {.time = time};
    link_.end(execution_, false);
    // Readings follow the events of their batch, so only the next batch proves them all written.
    await_batch();
    await_batch();
    out_(reader_.close(plan_.settings, plan_.folder));
  }

  void await_batch() {
    const recording::Anchor anchor = recording::Anchor::now();
    reader_.look_for(anchor);
    link_.flush(anchor);
    const Deadline deadline = after(storage_timeout);
    for (Nanos pause = 100us; !reader_.has_seen(anchor); pause = std::min<Nanos>(2 * pause, 50ms)) {
      if (passed(deadline)) {
        throw Error(fmt::format("the sampler does not write to {}", tail_->path().native()));
      }
      std::this_thread::sleep_for(pause);
      link_.handle_events();
      read_on();
    }
  }

  void read_on() {
    if (tail_ && tail_->path() != link_.recording()) {
      throw Error(fmt::format(R"(the sampler died; "jobwatt report {}" has what was measured)",
                              plan_.folder.native()));
    }
    if (!tail_) tail_.emplace(link_.recording(), reader_);
    tail_->advance();
  }

  measure::SamplerPlan plan_;
  measure::SamplerLink link_;
  bool live_;
  const views::Output& out_;
  RoundReader reader_;
  std::optional<recording::RecordingTail> tail_;
  recording::Execution execution_;
  Instant prepared_;
  int rounds_ = 0;
  Deadline next_look_{};
};

}  // namespace

void attach_to_parent(const Settings& settings, const std::vector<std::string>& command, bool live,
                      const views::Output& out) {
  const pid_t parent = getppid();
  const Environment environment = Environment::current();
  drop_descriptors_except({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  become_helper("attach");
  // A scheduler's warning goes to every process, and is the parent's to act on.
  block_all_signals();

  const measure::SamplerPlan plan = plan_alone(settings, command, environment);
  require_writable(plan.folder);
  PythonSampler sampler(plan, environment, live, out);
  sampler.get_ready();
  // A child that the parent has forked may keep the pipe open.
  for (LineReader orders(STDIN_FILENO); !orders.has_ended() && getppid() == parent;) {
    sampler.wait_for(orders.fd());
    while (const auto line = orders.next(after(0s))) {
      if (!sampler.handle_command(*line)) return;
    }
  }
  sampler.leave({.time = BootClock::now(), .lost = true});
}

}  // namespace jobwatt::run::python
