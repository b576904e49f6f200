#include <fmt/format.h>

#include "base/error.hpp"
#include "base/packet_socket.hpp"
#include "base/text.hpp"
#include "measure/sources/energy/site_feed.hpp"
#include "measure/sources/source.hpp"
#include "recording/json_payloads.hpp"

namespace jobwatt::measure {
namespace {

// Within what a wrapper waits for its last reading.
constexpr Nanos feed_timeout = 4 * site_feed::period;

class SiteSource final : public Source {
 public:
  SiteSource(Descriptor socket, const recording::Description& offered)
      : socket_(std::move(socket)) {
    for (Device device : offered.devices) {
      device.preference = 35;  // lower than reading the same counters directly
      add_device(std::move(device));
    }
    for (const auto& [id, series] : offered.series) add_series(series);
  }

  void read(Sample& sample) override {
    // The job's end must lie between two readings, so it is worth waiting for the next.
    const Instant wanted_from = sample.is_last() ? BootClock::now() : Instant();
    const Deadline deadline = after(feed_timeout);
    while (auto packet = receive_packet(socket_, time_ > wanted_from ? after(0s) : deadline)) {
      std::string_view rest = *packet;
      time_ = Instant(Nanos(parse_integer(take_word(rest)).value_or(0)));
      values_ = rest;
    }
    if (!socket_) throw Error("the site's sampler has ended, or you have no job here any more");
    if (time_ <= wanted_from) sample.fail("the site's sampler has published nothing new");
    if (values_.empty()) return;
    // A reading that is given twice has the same time, and counts once.
    sample.set_time(time_);
    std::string_view rest = values_;
    for (SeriesIndex series = 0; series < catalog().series.size(); ++series) {
      if (const auto raw = parse_integer(take_word(rest))) sample.set(series, *raw);
    }
  }

 private:
  Descriptor socket_;
  Instant time_;
  std::string values_;
};

Discovery discover_site(const SourceContext& context) {
  const fs::path path = site_feed::socket_in(context.site_dir);
  Descriptor socket = connect_to(path);
  if (!socket) return {.problem = "no site's sampler listens at " + path.native()};
  const auto peer = peer_of(socket.get());
  if (!peer || peer->uid != 0) {
    return {.problem = fmt::format("what listens at {} is not root's", path.native())};
  }
  const auto packet = receive_packet(socket, after(2 * feed_timeout));
  if (!packet && !socket) {
    return {.problem = "the site's sampler serves only users who have a job on this node",
            .denied = true};
  }
  const auto offered = recording::decode_description(packet.value_or(""));
  if (!offered) return {.problem = "the site's sampler does not answer at " + path.native()};
  if (offered->series.empty()) return {.problem = "the site's sampler has no CPU energy sensor"};
  return {.source = std::make_unique<SiteSource>(std::move(socket), *offered)};
}

}  // namespace

extern const SourceType site_source{
    .name = "site",
    .description = "CPU and DRAM energy from the site's sampler",
    .discover = discover_site,
    .runs_as_root = false,  // it reads what site mode publishes
};

}  // namespace jobwatt::measure
