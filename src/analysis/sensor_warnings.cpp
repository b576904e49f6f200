#include "analysis/sensor_warnings.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"

namespace jobwatt {
namespace {

std::string how_often(int count) { return count == 1 ? "once" : fmt::format("{} times", count); }

void warn_of_faults(const Track& track, std::vector<Notice>& warnings) {
  const Faults& faults = track.faults();
  const auto warn = [&](const char* code, const std::string& what) {
    warnings.push_back({code, track.series().name() + ' ' + what});
  };
  if (faults.stuck > 0s) {
    warn("sensor-stuck", fmt::format("was stuck for {}, which is not taken for zero energy",
                                     format_seconds(to_seconds(faults.stuck))));
  }
  if (faults.resets > 0) {
    warn("counter-reset", fmt::format("restarted or stepped back {}; the energy there is missing",
                                      how_often(faults.resets)));
  }
  if (faults.impossible > 0) {
    warn("impossible-power",
         fmt::format("showed an impossible power {} (the limit is {}); the energy there is missing",
                     how_often(faults.impossible), format_si(track.series().limit, "W")));
  }
  if (faults.unread > 0s) {
    warn("reading-gap",
         fmt::format("went unread for {}, too long to bridge; the energy there is missing",
                     format_seconds(to_seconds(faults.unread))));
  }
}

Notice too_short(const Series& series, double seconds) {
  return {"job-too-short",
          fmt::format("the job ({}) is shorter than one update of {} ({}); run it for longer",
                      format_seconds(seconds), series.name(),
                      format_seconds(to_seconds(series.update_period)))};
}

/// Why a node that ran for some time has no energy at all, if no meter has said so already.
Notice explain_no_energy(const NodeBooks& books, double round_s) {
  const auto cpu = books.ledger.share().node_cpu();
  const bool enabled = books.ledger.model().enabled;
  if (enabled && cpu && round_s < to_seconds(books.tracks[*cpu].series().update_period)) {
    return too_short(books.tracks[*cpu].series(), round_s);
  }
  return {"no-energy",
          fmt::format(R"(no energy sensor gave a figure, and {} (see "jobwatt sensors"))",
                      enabled ? "there are too few readings of CPU time for an estimate"
                              : "the estimate is turned off")};
}

/// A closed door matters only if no other was open, and then one is enough to name.
void weed_denials(NodeSummary& summary) {
  bool wanted = summary.energy.estimated || (summary.energy.covers & covers_cpu) == 0;
  std::vector<Notice> kept;
  for (Notice& notice : summary.warnings) {
    if (notice.code == "sensor-denied") {
      if (!std::exchange(wanted, false)) continue;
      notice.message += summary.energy.estimated ? "; CPU energy is estimated" : "";
      notice.message += R"( (see "jobwatt sensors"))";
    }
    kept.push_back(std::move(notice));
  }
  summary.warnings = std::move(kept);
}

}  // namespace

void add_sensor_warnings(const NodeBooks& books, NodeSummary& summary) {
  weed_denials(summary);
  if (summary.measured.empty() || !summary.header.node.measured) return;
  const double round_s = summary.duration_s / static_cast<double>(summary.rounds.size());
  std::vector<Notice>& warnings = summary.warnings;
  bool was_too_short = false;
  for (const Meter& meter : books.meters) {
    const Device& device = *meter.device;
    if (device.kind == DeviceKind::part || (device.kind == DeviceKind::gpu && !meter.claimed))
      continue;
    for (const std::string_view what : {quantity::energy, quantity::power}) {
      const auto track = books.tracks.find(device.source, device.name, what);
      if (track) warn_of_faults(books.tracks[*track], warnings);
    }
    if (meter.health == Health::too_short && !std::exchange(was_too_short, true)) {
      warnings.push_back(too_short(*meter.series, round_s));
    } else if (meter.health == Health::still && books.tracks[meter.track].faults().stuck == 0s) {
      warnings.push_back({"sensor-still", meter.series->name() +
                                              " showed no energy at all, so it gives no figure"});
    }
  }
  // In a scheduler's job they may be hidden on purpose; the run then checks what was allocated.
  const int gpus = summary.header.node.gpus_installed;
  if (gpus > 0 && summary.header.run.job_id.empty() && (summary.energy.covers & covers_gpu) == 0 &&
      std::ranges::none_of(books.meters, &Meter::is_gpu)) {
    warnings.push_back(
        {"gpus-unread",
         fmt::format(R"(the total lacks {} that could not be read (see "jobwatt sensors"))",
                     count_of(gpus, "GPU"))});
  }
  const bool explained =
      was_too_short || std::ranges::count(warnings, "no-energy", &Notice::code) > 0;
  if (!summary.energy.available() && !explained) {
    warnings.push_back(explain_no_energy(books, round_s));
  }
}

}  // namespace jobwatt
