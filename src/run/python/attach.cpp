#include "run/python/attach.hpp"

#include <unistd.h>

#include <thread>

#include <fmt/format.h>

#include "base/error.hpp"
#include "measure/sources/markers/marker_source.hpp"
#include "recording/reader.hpp"
#include "run/python/round_reader.hpp"
#include "run/python/round_server.hpp"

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

class PythonSampler : public RoundServer {
 public:
  PythonSampler(RunMembership membership, const Environment& environment, bool live)
      : RoundServer(std::move(membership), environment, std::nullopt),
        live_(live),
        reader_(live ? [this](const Json& sample) { send(json_text(Json{{"sample", sample}})); }
                     : RoundReader::OnSample()) {
    if (link_.recording().empty()) throw Error("the sampler did not start");
  }

 private:
  void on_begin(Instant prepared) override {
    if (reader_.is_open()) {
      reader_.resume(measurement().execution());
    } else {
      reader_.open(measurement().execution(), prepared);
    }
  }

  std::string on_end(Instant time) override {
    reader_.end_at(time);
    // Readings follow the events of their batch, so only the next batch proves them all written.
    await_batch();
    await_batch();
    return json_text(reader_.close(plan_.settings, plan_.folder));
  }

  void wait_for(int fd) override {
    const bool is_streaming = live_ && reader_.is_open();
    if (passed(next_look_)) {
      if (is_streaming) link_.flush();
      next_look_ = after(plan_.settings.period.value_or(100ms));
    }
    // The sampler needs a moment to write what it was asked for.
    const Deadline deadline = is_streaming ? std::min(next_look_, after(20ms)) : after(idle_pause);
    if (!measurement().wait_for(fd, deadline)) read_on();
  }

  void await_batch() {
    const recording::Anchor anchor = recording::Anchor::now();
    reader_.look_for(anchor);
    link_.flush(anchor);
    const Deadline deadline = after(storage_timeout);
    for (Nanos pause = 100us; !reader_.has_seen(anchor); pause = std::min<Nanos>(2 * pause, 50ms)) {
      if (passed(deadline)) {
        throw Error(fmt::format("the sampler does not write to {}", tail_.path().native()));
      }
      std::this_thread::sleep_for(pause);
      link_.handle_events();
      read_on();
    }
  }

  void read_on() {
    if (tail_.path() != link_.recording()) {
      throw Error(fmt::format(R"(the sampler died; "jobwatt report {}" has what was measured)",
                              plan_.folder.native()));
    }
    tail_.advance();
  }

  const measure::SamplerPlan& plan_ = measurement().membership().plan;
  measure::SamplerLink& link_ = measurement().link();
  bool live_;
  RoundReader reader_;
  recording::RecordingTail tail_{link_.recording(), reader_};
  Deadline next_look_{};
};

}  // namespace

void attach_to_parent(const Settings& settings, const std::vector<std::string>& command, bool live,
                      const std::string& marker_name) {
  const Environment environment = Environment::current();
  RoundServer::become_parents_helper();
  RunMembership membership = place_alone(settings, command, environment);
  membership.options.target = measure::Target::parent;
  if (!marker_name.empty())
    membership.plan.session_address = measure::marker_address(marker_name, settings.socket_dir);
  require_writable(membership.plan.folder);
  PythonSampler(std::move(membership), environment, live).serve_parent();
}

}  // namespace jobwatt::run::python
