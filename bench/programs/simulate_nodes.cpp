// Nodes that each forward 100 series once a second, over a connection of their own. After
// REAL_SECONDS they go ten times as fast. It prints what it has sent, as JSON.
#include <sys/resource.h>

#include <algorithm>
#include <cstdio>
#include <future>
#include <list>
#include <random>
#include <thread>

#include <boost/crc.hpp>
#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "measure/sampler/plan.hpp"
#include "recording/frame.hpp"
#include "recording/json_payloads.hpp"
#include "recording/readings.hpp"
#include "recording/run_folder.hpp"
#include "views/live/client.hpp"

namespace jobwatt {
namespace {

constexpr int series_count = 100;
constexpr int meter_count = 8;
constexpr int sender_count = 32;

struct Load {
  std::string url;
  int nodes;
  int seconds;
  int real_seconds;
  recording::Anchor anchor = recording::Anchor::now();
  Deadline began = after(0s);
};

/// Four sockets with their memory, and then counters and gauges in turn.
recording::Description describe_series() {
  recording::Description description;
  for (int i = 0; i < series_count; ++i) {
    const bool is_meter = i < meter_count;
    recording::Device device{
        .source = is_meter ? "powercap" : "resources",
        .name = fmt::format("{}-{}", is_meter ? "zone" : "part", is_meter ? i : i / 4)};
    if (is_meter)
      device.kind = i % 2 == 0 ? recording::DeviceKind::cpu : recording::DeviceKind::dram;
    if (is_meter || i % 4 == 0) description.devices.push_back(device);
    description.series[static_cast<recording::SeriesId>(i)] = {
        .source = device.source,
        .device = device.name,
        .quantity = is_meter ? "energy" : fmt::format("quantity-{}", i % 4),
        .unit = is_meter ? "J" : "B",
        .scale = is_meter ? 1e-6 : 1,
        .is_counter = is_meter || i % 2 == 0,
        .period = 1s};
  }
  return description;
}

class Node {
 public:
  Node(const Load& load, int number)
      : load_(load),
        number_(number),
        phase_(1'000'000us * number / load.nodes),
        name_(recording::new_recording_name(host())),
        client_(load.url, {}),
        random_(number) {
    for (int i = 0; i < series_count; ++i)
      block_.series.push_back(static_cast<recording::SeriesId>(i));
    block_.values.resize(series_count);
  }

  /// Sends the readings of these seconds in the `turn`-th second, and returns how late that ended.
  Nanos send(int turn, int first, int last) {
    const Deadline due = load_.began + 1s * turn + phase_;
    std::this_thread::sleep_until(due);
    std::string frames;
    for (int second = first; second <= last; ++second) frame(second, frames);
    const views::live::Answer answer = client_.send(
        fmt::format("/runs/load/recordings/{}?offset={}", name_, length_), frames, 60s);
    if (answer.status != 200) throw Error(answer.error_text());
    length_ += frames.size();
    checksum_.process_bytes(frames.data(), frames.size());
    return after(0s) - due;
  }

  std::string account() const {
    return fmt::format(R"("{}": {{"crc32": {}, "microjoules": {}}})", name_, checksum_.checksum(),
                       microjoules_);
  }

 private:
  std::string host() const { return fmt::format("nid{:06}", number_); }
  Instant time_of(int second) const { return load_.anchor.time + 1s * second + phase_; }

  void begin(std::string& frames) const {
    static const recording::Header local = measure::make_header({});
    recording::Description description = describe_series();
    recording::Header& header = description.header.emplace(local);
    header.run = {.id = "load", .name = "solver", .ranks = load_.nodes, .nodes = load_.nodes};
    header.node.host = host();
    header.sampler = {};
    append_frame(frames, recording::FrameKind::description, encode_description(description));
    append_frame(frames, recording::FrameKind::events,
                 encode_events(std::vector<recording::Event>{load_.anchor, execution()}));
  }

  recording::Execution execution() const {
    return {.key = host(), .rank = number_, .begin = time_of(0)};
  }

  void frame(int second, std::string& frames) {
    if (second == 0) begin(frames);
    for (int i = 0; i < series_count; ++i) {
      const auto step = static_cast<std::int64_t>(50'000'000 + random_() % 10'000'000);
      block_.values[i] = i < meter_count || i % 2 == 0 ? block_.values[i] + step : step;
      if (i < meter_count && second > 0) microjoules_ += step;
    }
    block_.times = {time_of(second)};
    append_frame(frames, recording::FrameKind::readings, recording::encode_readings({&block_, 1}));
    if (second < load_.seconds) return;
    recording::Execution ended = execution();
    ended.end = {.time = time_of(second), .exit_code = 0};
    append_frame(
        frames, recording::FrameKind::events,
        encode_events(std::vector<recording::Event>{ended, recording::Closed{time_of(second)}}));
  }

  const Load& load_;
  int number_;
  Nanos phase_;
  std::string name_;
  views::live::Client client_;
  std::minstd_rand random_;
  recording::Block block_;
  std::size_t length_ = 0;
  std::int64_t microjoules_ = 0;
  boost::crc_32_type checksum_;
};

/// Returns the most that a delivery was late in real time, once all had connected. The end waits
/// for standard input to close, so that the server can be measured with every node still on.
Nanos drive(const Load& load, std::list<Node>& nodes, const std::shared_future<void>& may_end) {
  constexpr int turns_to_connect = 5;
  Nanos latest{};
  for (int turn = 0, first = 0; first < load.seconds; ++turn) {
    const int last = first < load.real_seconds ? first : std::min(first + 9, load.seconds - 1);
    for (Node& node : nodes) {
      const Nanos late = node.send(turn, first, last);
      if (turn >= turns_to_connect && first < load.real_seconds) latest = std::max(latest, late);
    }
    first = last + 1;
  }
  may_end.wait();
  for (Node& node : nodes) node.send(0, load.seconds, load.seconds);
  return latest;
}

void simulate(const Load& load) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  std::vector<std::list<Node>> shares(sender_count);
  for (int node = 0; node < load.nodes; ++node)
    shares[node % sender_count].emplace_back(load, node);

  const std::shared_future<void> may_end = std::async(std::launch::async, [] { std::getchar(); });
  std::vector<std::future<Nanos>> senders;
  senders.reserve(shares.size());
  for (std::list<Node>& share : shares) {
    senders.push_back(std::async(std::launch::async, [&] { return drive(load, share, may_end); }));
  }
  Nanos latest{};
  for (std::future<Nanos>& sender : senders) latest = std::max(latest, sender.get());
  std::vector<std::string> accounts;
  for (const std::list<Node>& share : shares) {
    for (const Node& node : share) accounts.push_back(node.account());
  }
  fmt::print(R"({{"latest_s": {}, "recordings": {{{}}}}})", to_seconds(latest),
             join(accounts, ", "));
}

}  // namespace
}  // namespace jobwatt

int main(int count, char** words) try {
  if (count != 5) throw jobwatt::Error("usage: simulate_nodes URL NODES SECONDS REAL_SECONDS");
  jobwatt::simulate({words[1], std::stoi(words[2]), std::stoi(words[3]), std::stoi(words[4])});
} catch (const std::exception& error) {
  std::fprintf(stderr, "simulate_nodes: %s\n", error.what());
  return 1;
}
