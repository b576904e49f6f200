#include "site/hooks/publisher.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/packet_socket.hpp"
#include "base/text.hpp"
#include "measure/sampler/plan.hpp"
#include "measure/sources/energy/site_feed.hpp"
#include "recording/json_payloads.hpp"
#include "site/hooks/folders.hpp"
#include "site/hooks/hook.hpp"

namespace jobwatt::site {
namespace {

// More than a node has cores for, and few enough that one user cannot use up our descriptors.
constexpr std::size_t max_readers_of_a_user = 1024;
constexpr int max_accepted_at_once = 64;

fs::path lease_socket(const Site& site) { return site.private_sockets() / "publisher"; }

/// Held to start the publisher or take a lease, and by the publisher to end.
Descriptor lock_publisher(const Site& site) {
  return take_lock(site.private_sockets() / "publisher.lock", Lock::exclusive, after(1s));
}

class Publisher {
 public:
  Publisher(const Site& site, Descriptor for_leases, Descriptor for_readers)
      : site_(site),
        for_leases_(std::move(for_leases)),
        for_readers_(std::move(for_readers)),
        source_(find_published_source(site.settings)) {
    describe();
  }

  void serve() {
    for (Instant due = next_tick(); has_leases() || !try_to_exit();) {
      std::vector<pollfd> watched{{for_leases_.get(), POLLIN}, {for_readers_.get(), POLLIN}};
      for (const Lease& lease : leases_) watched.push_back({lease.socket.get(), POLLIN});
      const Nanos left = std::max<Nanos>(due - BootClock::now(), 0s);
      const timespec pause{0, left.count()};
      ppoll(watched.data(), watched.size(), readers_.empty() ? nullptr : &pause, nullptr);
      // While nobody reads, nothing is read; the next reader then waits for the next tick.
      if (readers_.empty()) {
        latest_.clear();
        due = next_tick();
      }
      renew_leases();
      admit_readers();
      if (BootClock::now() < due) continue;
      publish();
      due = next_tick();
    }
  }

 private:
  struct Lease {
    Descriptor socket;
    std::optional<uid_t> user;
  };

  static Instant next_tick() {
    return Instant((BootClock::now().time_since_epoch() / measure::site_feed::period + 1) *
                   measure::site_feed::period);
  }

  /// It offers CPU packages and memory only: a single core's counter would tell more of a
  /// neighbour's work.
  void describe() {
    recording::Description offered;
    const measure::SourceCatalog catalog = source_ ? source_->catalog() : measure::SourceCatalog{};
    for (measure::SeriesIndex index = 0; index < catalog.series.size(); ++index) {
      recording::Series series = catalog.series[index];
      const auto device =
          std::ranges::find(catalog.devices, series.device, &recording::Device::name);
      if (device->kind != recording::DeviceKind::cpu && device->kind != recording::DeviceKind::dram)
        continue;
      series.update_period = std::max(series.update_period, measure::site_feed::period);
      offered.devices.push_back(*device);
      offered.series.emplace(static_cast<recording::SeriesId>(published_.size()),
                             std::move(series));
      published_.push_back(index);
    }
    description_ = encode_description(offered);
  }

  bool has_leases() {
    if (leases_.empty()) renew_leases();
    return !leases_.empty();
  }

  bool try_to_exit() {
    const Descriptor lock = lock_publisher(site_);
    if (has_leases()) return false;
    ::unlink(lease_socket(site_).c_str());
    ::unlink(measure::site_feed::socket_in(site_.settings.site_dir).c_str());
    return true;
  }

  void renew_leases() {
    while (Descriptor socket = accept_from(for_leases_)) leases_.push_back({std::move(socket)});
    users_.clear();
    for (Lease& lease : leases_) {
      while (const auto packet = receive_packet(lease.socket, after(0s))) {
        lease.user = parse_integer<uid_t>(*packet);
      }
      if (lease.socket && lease.user) users_.insert(*lease.user);
    }
    std::erase_if(leases_, [](const Lease& lease) { return !lease.socket; });
    std::erase_if(readers_, [&](const auto& reader) { return !is_served(reader.first); });
  }

  bool is_served(uid_t user) const { return user == 0 || users_.contains(user); }

  /// Nothing is ever received from a reader, and after this it cannot even send.
  void admit_readers() {
    for (int count = 0; count < max_accepted_at_once; ++count) {
      Descriptor reader = accept_from(for_readers_);
      if (!reader) return;
      ::shutdown(reader.get(), SHUT_RD);
      const auto peer = peer_of(reader.get());
      if (!peer || !is_served(peer->uid) || readers_.count(peer->uid) >= max_readers_of_a_user)
        continue;
      send_packet(reader, description_);
      if (!latest_.empty()) send_packet(reader, latest_);
      if (!published_.empty()) readers_.emplace(peer->uid, std::move(reader));
    }
  }

  void publish() {
    if (readers_.empty()) return;
    sample_.clear();
    const Instant time = BootClock::now();
    source_->read(sample_);
    latest_ = std::to_string(time.time_since_epoch().count());
    for (const measure::SeriesIndex index : published_) {
      const std::int64_t raw = sample_.value(index);
      latest_ += raw == recording::no_reading ? " -" : fmt::format(" {}", raw);
    }
    // One that does not keep up only misses readings.
    std::erase_if(readers_, [&](const auto& reader) {
      return !send_packet(reader.second, latest_) && errno != EAGAIN;
    });
  }

  const Site& site_;
  Descriptor for_leases_;
  Descriptor for_readers_;
  std::unique_ptr<measure::Source> source_;
  std::vector<measure::SeriesIndex> published_;
  std::string description_;
  std::string latest_;
  measure::Sample sample_;
  std::vector<Lease> leases_;
  std::set<uid_t> users_;
  std::multimap<uid_t, Descriptor> readers_;
};

Descriptor start_publisher(const Site& site) {
  const fs::path feed = measure::site_feed::socket_in(site.settings.site_dir);
  Descriptor for_readers = listen_at(feed, 0666);
  if (!for_readers) throw Error(cannot("listen at", feed));
#ifdef SO_PASSRIGHTS
  const int refused = 0;
  setsockopt(for_readers.get(), SOL_SOCKET, SO_PASSRIGHTS, &refused, sizeof refused);
#endif
  Descriptor for_leases = listen_at(lease_socket(site), 0600);
  Descriptor first = connect_to(lease_socket(site));
  if (!first) throw Error(cannot("listen at", lease_socket(site)));
  spawn_site_helper("publisher", {for_leases.get(), for_readers.get()}, [&] {
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    Publisher(site, std::move(for_leases), std::move(for_readers)).serve();
  });
  return first;
}

}  // namespace

Descriptor lease_readings(const Site& site, uid_t user) {
  const Descriptor lock = lock_publisher(site);
  Descriptor lease = connect_to(lease_socket(site));
  if (!lease) lease = start_publisher(site);
  send_packet(lease, std::to_string(user));
  return lease;
}

std::unique_ptr<measure::Source> find_published_source(const Settings& settings) {
  for (const measure::SourceType& type : measure::source_types()) {
    if (!type.is_published || !measure::source_is_wanted(settings, type.name)) continue;
    if (auto source = type.discover(measure::source_context(settings)).source) return source;
  }
  return nullptr;
}

}  // namespace jobwatt::site
