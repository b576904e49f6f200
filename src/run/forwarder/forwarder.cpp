#include "run/forwarder/forwarder.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/process.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "markers/control/request_file.hpp"
#include "measure/sampler/connection.hpp"
#include "measure/sampler/forwarder_link.hpp"
#include "measure/sampler/storage.hpp"
#include "recording/run_folder.hpp"
#include "views/live/client.hpp"
#include "views/live/tokens.hpp"
#include "views/live/view_json.hpp"

namespace jobwatt::run {
namespace {

constexpr std::uint64_t bytes_per_request = 64U << 10;
constexpr Nanos request_timeout = 10s;
constexpr Nanos poll_period = 100ms;
constexpr Nanos request_poll_period = 500ms;
constexpr Nanos longest_retry_pause = 2s;

/// Keeps a server's copy of a recording up to date. The server's length is the only state, so
/// either side may stop and start at any point.
class Sender {
 public:
  Sender(fs::path recording, const Settings& settings, const Environment& environment)
      : recording_(std::move(recording)), settings_(settings), environment_(environment) {}

  /// One request. Returns how many bytes the server gained. Throws Error.
  std::uint64_t send(const Descriptor& file);
  bool has_sent(const Descriptor& file) const { return copied_ && *copied_ >= length_of(file); }

  static std::uint64_t length_of(const Descriptor& file) {
    struct stat status{};
    return file && ::fstat(file.get(), &status) == 0 ? status.st_size : 0;
  }

 private:
  views::live::Client& client();
  void save_requests(const views::live::Receipt& receipt);

  fs::path recording_;
  const Settings& settings_;
  const Environment& environment_;
  std::optional<views::live::Client> client_;
  std::optional<std::uint64_t> copied_;
  std::optional<std::uint64_t> requests_end_;
};

views::live::Client& Sender::client() {
  if (client_) return *client_;
  const std::optional<std::string> token = views::live::find_forward_token(environment_);
  if (!token) {
    throw Error(fmt::format("there is no token to forward with; set {} to the server's",
                            views::live::forward_token_variable));
  }
  return client_.emplace(settings_.live, settings_, *token);
}

/// Appends the server's new requests to the run's request file. Some may be there already, since
/// this node may share its folder with other nodes or with the server.
void Sender::save_requests(const views::live::Receipt& receipt) {
  const fs::path run = recording_.parent_path();
  requests_end_ = receipt.requests_end;
  if (receipt.requests.empty()) return;
  const std::string known = read_file(markers::request_file(run)).value_or("");
  std::string fresh;
  for (std::string_view rest = receipt.requests; !rest.empty();) {
    const std::string line = std::string(take_line(rest)) + '\n';
    if (!contains(known, line)) fresh += line;
  }
  if (!fresh.empty()) markers::append_requests(run, fresh);
}

std::uint64_t Sender::send(const Descriptor& file) {
  // The first request only asks how much the server has.
  const std::uint64_t length = length_of(file);
  const std::uint64_t offset = std::min(copied_.value_or(0), length);
  std::string bytes(copied_ ? std::min(length - offset, bytes_per_request) : 0, '\0');
  const ssize_t count =
      bytes.empty() ? 0
                    : ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
  if (count < 0) throw Error(cannot("read", recording_));
  bytes.resize(count);

  std::string route =
      fmt::format("/runs/{}/recordings/{}?offset={}",
                  views::live::url_encoded(recording_.parent_path().filename().native()),
                  views::live::url_encoded(recording_.filename().native()), offset);
  if (settings_.allow_control) {
    route += "&requests=" + (requests_end_ ? std::to_string(*requests_end_) : "end");
  }
  const views::live::Answer answer = client().send(route, bytes, request_timeout);
  if (answer.status != 200 && answer.status != 409) {
    client_.reset();  // a server may have saved another token since
    throw Error(fmt::format("{} refuses: {}", printable(settings_.live), answer.error_text()));
  }
  const auto receipt = views::live::from_json_text<views::live::Receipt>(answer.body);
  if (answer.status == 200 && receipt.length < offset + bytes.size()) {
    throw Error(printable(settings_.live) + R"( answers unlike "jobwatt serve")");
  }
  copied_ = receipt.length;
  if (settings_.allow_control) save_requests(receipt);
  return answer.status == 200 ? bytes.size() : 0;
}

/// A sampler moves its recording when the disk fails it, and restores one that the job removed.
void reopen(Descriptor& file, const fs::path& recording) {
  for (const fs::path& place : {recording, measure::rescue_path(recording)}) {
    Descriptor found = Descriptor::open(place, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
    struct stat status{};
    if (!found || ::fstat(found.get(), &status) != 0) continue;
    const bool is_ours = place == recording || status.st_uid == ::geteuid();
    if (is_ours && std::cmp_greater_equal(status.st_size, Sender::length_of(file))) {
      file = std::move(found);
    }
  }
}

/// Thousands of nodes that lost the server together should not all come back together.
Nanos retry_pause(int failures) {
  const Nanos most =
      std::min<Nanos>(poll_period * (1 << std::min(failures, 8)), longest_retry_pause);
  return most / 2 + most * parse_integer(random_hex(2), 16).value_or(0) / 512;
}

/// Sends a recording as it grows, and tells its sampler when failures begin and end.
class RecordingUploader {
 public:
  RecordingUploader(const fs::path& recording, const Settings& settings,
                    const Environment& environment, measure::SamplerConnection& sampler)
      : recording_(recording), sender_(recording, settings, environment), sampler_(sampler) {}

  /// Sends new bytes, or asks for the server's requests if that is due. Returns false if that
  /// failed.
  bool upload_next(bool wants_requests) {
    reopen(file_, recording_);
    if (is_up_to_date() && !(wants_requests && passed(next_request_poll_))) return true;
    std::string problem;
    try {
      sender_.send(file_);
      next_request_poll_ = after(request_poll_period);
      failures_ = 0;
    } catch (const Error& error) {
      ++failures_;
      problem = error.what();
    }
    if (std::exchange(problem_, problem) != problem)
      sampler_.send(recording::Notice{.message = problem});
    return failures_ == 0;
  }

  bool is_up_to_date() const { return sender_.has_sent(file_); }

  Nanos pause() const {
    if (failures_ > 0) return retry_pause(failures_);
    return is_up_to_date() ? poll_period : 0s;
  }

 private:
  fs::path recording_;
  Sender sender_;
  measure::SamplerConnection& sampler_;
  Descriptor file_;
  Deadline next_request_poll_;
  std::string problem_;
  int failures_ = 0;
};

}  // namespace

std::string forward_run(const fs::path& run, const Settings& settings,
                        const Environment& environment) {
  std::signal(SIGPIPE, SIG_IGN);
  const fs::path folder = fs::canonical(run);
  const std::vector<fs::path> recordings = recording::recordings_in(folder);
  std::uint64_t sent = 0;
  ProgressBar progress("Sending recordings", recordings.size());
  for (std::size_t done = 0; const fs::path& recording : recordings) {
    progress.show(done++);
    const Descriptor file = Descriptor::open(recording, O_RDONLY | O_NONBLOCK);
    if (!file) throw Error(cannot("read", recording));
    Sender sender(recording, settings, environment);
    while (!sender.has_sent(file)) sent += sender.send(file);
  }
  return fmt::format("{} has {} of run {}; {} had to be sent\n", printable(settings.live),
                     count_of(recordings.size(), "recording"),
                     printable(folder.filename().native()),
                     format_bytes(static_cast<double>(sent)));
}

void forward_for_sampler(const fs::path& recording, const Settings& settings,
                         const Environment& environment) {
  become_helper("forward");
  std::signal(SIGPIPE, SIG_IGN);
  measure::SamplerConnection sampler{Descriptor(STDIN_FILENO)};
  RecordingUploader uploader(recording, settings, environment, sampler);
  do {
    uploader.upload_next(settings.allow_control);
  } while (!sampler.receive(after(uploader.pause())) && sampler.is_open());

  // The sampler has ended, so the recording is complete.
  for (const Deadline give_up = after(measure::forwarder_timeout); !passed(give_up);) {
    // Signals stay blocked until an upload fails, so that a signal to the whole job does not lose
    // the end of its run.
    if (!uploader.upload_next(false)) unblock_all_signals();
    if (uploader.is_up_to_date()) {
      sampler.send(measure::message::Done{});
      return;
    }
    std::this_thread::sleep_for(uploader.pause());
  }
}

}  // namespace jobwatt::run
