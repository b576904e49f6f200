#include "measure/sampler/sampler.hpp"

#include <malloc.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <future>
#include <list>
#include <mutex>
#include <set>
#include <thread>

#include <fmt/format.h>

#include "base/error.hpp"
#include "measure/sampler/control_thread.hpp"
#include "measure/sampler/execution_table.hpp"
#include "measure/sampler/forwarder_link.hpp"
#include "measure/sampler/writer.hpp"
#include "measure/sources/memory_state.hpp"
#include "recording/run_folder.hpp"

namespace jobwatt::measure {
namespace {

// A wrapper stops waiting long before this. Exiting with it would lose the end of a run whenever a
// parallel file system stalls.
constexpr Nanos storage_timeout = 10s;

void prepare_process() {
  // It has inherited one rank's binding, and should not always take that rank's core.
  cpu_set_t all;
  CPU_ZERO(&all);
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) CPU_SET(cpu, &all);
  sched_setaffinity(0, sizeof all, &all);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65536));
  setrlimit(RLIMIT_NOFILE, &files);
  std::signal(SIGCHLD, SIG_DFL);
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet
}

/// The sampler's main thread, which talks to wrappers and never waits for a sensor or a file.
class Sampler {
 public:
  Sampler(const SamplerPlan& plan, Descriptor listener)
      : plan_(plan),
        listener_(std::move(listener)),
        source_threads_(
            plan, recorder_, [this] { wake(); },
            [this](MarkerSegment segment) { queue_for_keeping(std::move(segment)); }),
        executions_(source_threads_, recorder_),
        header_(make_header(plan)),
        path_(plan.folder / recording::new_recording_name(header_.node.host)),
        forwarder_(plan, path_) {}

  [[noreturn]] void serve(SamplerConnection first) {
    admit(std::move(first));
    start_threads();
    for (;;) {
      wait();
      for (auto peer = accept_own(listener_); peer.is_open(); peer = accept_own(listener_)) {
        admit(std::move(peer));
      }
      for (Wrapper& wrapper : wrappers_) receive_from(wrapper);
      pass_on_errors();
      pass_on_segments();
      answer();
    }
  }

 private:
  /// What a wrapper is waiting for.
  struct PendingAnswer {
    SourceThreads::PendingRead pending;
    std::optional<SamplerMessage> answer;
    bool leaving = false;
  };
  struct Wrapper {
    SamplerConnection connection;
    ExecutionTable::Owner id;
    std::list<PendingAnswer> pending_answers;
    std::set<std::string> executions;
    std::list<MarkerSegment> to_keep;
    bool has_prepared = false;
    bool leaving = false;
    bool left = false;
  };

  void wake() const { eventfd_write(wakeup_.get(), 1); }

  void start_threads() try {
    const Storage::Listener listener{
        .notify = [this](const recording::Notice& notice) { report_error(notice); },
        .moved =
            [this](const fs::path& path) {
              const std::lock_guard lock(inbox_mutex_);
              moved_to_ = path == path_ ? fs::path() : path;
            }};
    std::packaged_task<std::string()> writing([this, listener] {
      return write_recording(recorder_, header_, path_, plan_.settings.sync_period, listener);
    });
    written_ = writing.get_future();
    std::thread(std::move(writing)).detach();
    if (plan_.settings.allow_control && plan_.node.measured) start_control_thread(plan_, recorder_);
  } catch (const std::system_error& error) {
    wrappers_.front().connection.send(recording::Notice{
        .message = fmt::format(R"(the sampler cannot start a thread: {}; see "ulimit -u -v")",
                               errno_text(error.code().value()))});
    _exit(1);
  }

  void report_error(const recording::Notice& notice) {
    const std::lock_guard lock(inbox_mutex_);
    errors_.push_back(notice);
    if (!notice.code.empty()) recorder_.note(notice);
    wake();
  }

  void queue_for_keeping(MarkerSegment segment) {
    const std::lock_guard lock(inbox_mutex_);
    segments_.push_back(std::move(segment));
    wake();
  }

  void pass_on_segments() {
    const std::lock_guard lock(inbox_mutex_);
    for (MarkerSegment& segment : std::exchange(segments_, {})) {
      const auto keeper = std::ranges::find_if(wrappers_, [&](const Wrapper& each) {
        return each.executions.contains(segment.owner.execution);
      });
      if (keeper != wrappers_.end()) keeper->to_keep.push_back(std::move(segment));
    }
    for (Wrapper& wrapper : wrappers_) {
      // A socket counts as writable only while it is mostly empty, which leaves room for answers.
      pollfd room{wrapper.connection.fd(), POLLOUT};
      while (!wrapper.to_keep.empty() && poll(&room, 1, 0) > 0) {
        const MarkerSegment& segment = wrapper.to_keep.front();
        wrapper.connection.send(message::KeepSegment{segment.owner}, segment.memory.get());
        wrapper.to_keep.pop_front();
      }
    }
  }

  void pass_on_errors() {
    const std::lock_guard lock(inbox_mutex_);
    std::erase_if(errors_, [&](const recording::Notice& error) {
      return std::ranges::any_of(wrappers_, [&](const Wrapper& wrapper) {
        return wrapper.has_prepared && wrapper.connection.send(error);
      });
    });
  }

  void admit(SamplerConnection connection) {
    wrappers_.push_back({std::move(connection), static_cast<ExecutionTable::Owner>(admitted_++)});
  }

  void wait() {
    std::vector<pollfd> watched{{wakeup_.get(), POLLIN}, {listener_.get(), POLLIN}};
    Deadline deadline = Deadline::max();
    for (const Wrapper& wrapper : wrappers_) {
      const int events = wrapper.to_keep.empty() ? POLLIN : POLLIN | POLLOUT;
      watched.push_back({wrapper.connection.fd(), static_cast<short>(events)});
      if (!wrapper.pending_answers.empty())
        deadline = std::min(deadline, wrapper.pending_answers.front().pending.deadline);
    }
    poll(watched.data(), watched.size(), milliseconds_until(deadline));
    eventfd_t count = 0;
    if (eventfd_read(wakeup_.get(), &count) == 0) executions_.assign_gpus();
    ready_fds_.clear();
    for (const pollfd& entry : watched) {
      if (entry.revents != 0) ready_fds_.push_back(entry.fd);
    }
  }

  void receive_from(Wrapper& wrapper) {
    if (std::ranges::count(ready_fds_, wrapper.connection.fd()) == 0) return;
    while (auto message = wrapper.connection.receive(after(0s))) {
      std::visit([&](const auto& held) { handle(wrapper, held); }, *message);
    }
    if (wrapper.connection.is_open() || std::exchange(wrapper.leaving, true)) return;
    abandoned_ |= wrapper.has_prepared;
    wrapper.pending_answers.push_back({.pending = executions_.lose(wrapper.id), .leaving = true});
  }

  void handle(Wrapper& wrapper, const message::Prepare& request) {
    wrapper.has_prepared = true;
    wrapper.executions.insert(request.execution.key);
    wrapper.pending_answers.push_back(
        {executions_.prepare(request, wrapper.id, wrapper.connection.peer_pid()),
         message::Ready{request.execution.key, header_.sampler, path_}});
  }

  void handle(Wrapper& wrapper, const message::ReadNow& /*request*/) {
    wrapper.has_prepared = true;
    wrapper.pending_answers.push_back(
        {executions_.read_now(), message::Ready{"", header_.sampler, path_}});
  }

  void handle(Wrapper& /*wrapper*/, const message::Begin& request) {
    executions_.begin(request.execution);
    if (!std::exchange(has_begun_, true)) recorder_.flush_now();
  }

  void handle(Wrapper& wrapper, const message::End& request) {
    wrapper.leaving = request.leaving;
    wrapper.executions.erase(request.execution.key);
    wrapper.to_keep.remove_if([&](const MarkerSegment& segment) {
      return segment.owner.execution == request.execution.key;
    });
    wrapper.pending_answers.push_back({executions_.end(request.execution),
                                       message::Done{request.execution.key}, request.leaving});
  }

  void handle(Wrapper& wrapper, const message::OfferRelay& offer) {
    const bool wanted = !source_threads_.covers(offer.gpu_view);
    wrapper.connection.send(message::RelayAnswer{wanted});
    if (wanted) source_threads_.add_relay(std::move(wrapper.connection), offer.gpu_view);
  }

  void handle(Wrapper& /*wrapper*/, const message::Flush& request) {
    if (request.anchor) recorder_.note(*request.anchor);
    recorder_.flush_now();
  }

  void handle(Wrapper& /*wrapper*/, const recording::Notice& notice) { recorder_.note(notice); }
  void handle(Wrapper& /*wrapper*/, const auto& /*not_for_a_sampler*/) {}

  void send_answer(const Wrapper& wrapper, SamplerMessage& answer) {
    if (auto* done = std::get_if<message::Done>(&answer)) {
      const std::lock_guard lock(inbox_mutex_);
      done->rescued_to = moved_to_;
    }
    wrapper.connection.send(answer);
  }

  void answer() {
    for (Wrapper& wrapper : wrappers_) {
      while (!wrapper.pending_answers.empty() &&
             source_threads_.is_over(wrapper.pending_answers.front().pending)) {
        PendingAnswer awaited = std::move(wrapper.pending_answers.front());
        wrapper.pending_answers.pop_front();
        wrapper.left = awaited.leaving;
        if (wrapper.left && std::ranges::all_of(wrappers_, &Wrapper::left)) {
          finish(wrapper, std::move(awaited.answer));
        }
        if (awaited.answer) send_answer(wrapper, *awaited.answer);
      }
    }
    std::erase_if(wrappers_, [](const Wrapper& wrapper) { return wrapper.left; });
  }

  /// The last wrapper to leave waits for this, since a scheduler may kill what outlives its tasks.
  [[noreturn]] void finish(const Wrapper& last, std::optional<SamplerMessage> answer) {
    // A wrapper that has connected just now finds the socket closed, and elects again.
    if (listener_) sampler_socket_name(plan_).clear();
    listener_.close();
    recording::Closed closed{BootClock::now(), abandoned_};
    if (source_is_wanted(plan_.settings, "memory")) {
      closed.memory = read_memory_state(source_context(plan_.settings));
    }
    recorder_.close(closed);
    if (written_.wait_for(storage_timeout) == std::future_status::ready && answer) {
      pass_on_errors();
      if (const auto notice = forwarder_.finish()) last.connection.send(*notice);
      auto& done = std::get<message::Done>(*answer);
      done.finished = true;
      done.packed_summary = written_.get();
      send_answer(last, *answer);
    }
    _exit(0);
  }

  const SamplerPlan& plan_;
  Descriptor listener_;
  Descriptor wakeup_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex inbox_mutex_;  ///< For the next three, which other threads write.
  std::vector<recording::Notice> errors_;
  std::list<MarkerSegment> segments_;
  fs::path moved_to_;
  Recorder recorder_;
  SourceThreads source_threads_;
  ExecutionTable executions_;
  recording::Header header_;
  fs::path path_;
  ForwarderLink forwarder_;
  std::future<std::string> written_;
  std::list<Wrapper> wrappers_;
  std::vector<int> ready_fds_;
  std::uint64_t admitted_ = 0;
  bool has_begun_ = false;
  bool abandoned_ = false;
};

}  // namespace

SocketName sampler_socket_name(const SamplerPlan& plan) {
  return {fmt::format("sampler {} {}", plan.folder.native(), plan.settings.node_name),
          plan.settings.socket_dir};
}

void run_sampler(const SamplerPlan& plan, Descriptor listener, SamplerConnection first) {
  prepare_process();
  Sampler(plan, std::move(listener)).serve(std::move(first));
}

}  // namespace jobwatt::measure
