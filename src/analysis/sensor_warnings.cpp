#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "analysis/node_totals.hpp"
#include "base/host_list.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace jobwatt::analysis {
namespace {

std::string how_often(int count) { return count == 1 ? "once" : fmt::format("{} times", count); }

recording::Notice stuck_notice(const Track& track) {
  return {"sensor-stuck"_warning,
          fmt::format("{} was stuck for {}, which is not taken for zero energy",
                      track.series().name(), format_seconds(to_seconds(track.faults().stuck)))};
}

/// A counter that stands still is not stuck if its device may have slept.
void warn_of_faults(const Track& track, bool may_sleep, std::vector<recording::Notice>& warnings) {
  const Faults& faults = track.faults();
  const auto warn = [&](const char* code, const std::string& what) {
    warnings.push_back({code, track.series().name() + ' ' + what});
  };
  if (faults.stuck > 0s && !may_sleep) warnings.push_back(stuck_notice(track));
  if (faults.resets > 0) {
    const std::string doubt = faults.taken_back > 0
                                  ? fmt::format(", and {} of what it counted before may be false",
                                                format_si(faults.taken_back, "J"))
                                  : "";
    warn("counter-reset"_warning,
         fmt::format("restarted or stepped back {}; the energy there is missing{}",
                     how_often(faults.resets), doubt));
  }
  if (faults.jumps > 0) {
    warn("counter-jump"_warning,
         fmt::format("jumped ahead and fell back {}; that is not counted as energy",
                     how_often(faults.jumps)));
  }
  if (faults.impossible > 0) {
    warn("impossible-power"_warning,
         fmt::format("showed an impossible power {} (the limit is {}); the energy there is missing",
                     how_often(faults.impossible), format_si(track.series().limit, "W")));
  }
  if (faults.unread > 0s) {
    warn("reading-gap"_warning,
         fmt::format("was not read for {}, too long to interpolate; the energy there is missing",
                     format_seconds(to_seconds(faults.unread))));
  }
}

recording::Notice too_short(const recording::Series& series, double seconds) {
  return {"job-too-short"_warning,
          fmt::format("the job ({}) is shorter than one update of {} ({})", format_seconds(seconds),
                      series.name(), format_seconds(to_seconds(series.update_period)))};
}

/// What the plausibility check found wrong with a series; nothing if its faults say all there is.
std::optional<recording::Notice> describe_failure(const CheckResult& verdict, const Track& track,
                                                  const SeriesSums& sums, double round_s) {
  const std::string shown = format_si(verdict.watts, "W") +
                            (verdict.seconds > 0 ? " for " + format_seconds(verdict.seconds) : "");
  const std::string expected = format_si(verdict.expected_watts, "W");
  const auto notice = [&](const char* code, const std::string& what) {
    return recording::Notice{code, track.series().name() + ' ' + what};
  };
  switch (verdict.status) {
    case MeterStatus::always_zero:
      if (track.faults().stuck != 0s) return stuck_notice(track);
      return notice("sensor-still"_warning, "showed no energy at all");
    case MeterStatus::too_coarse:
      return notice(
          "sensor-coarse"_warning,
          fmt::format("moves in steps that are too long for a job of {}", format_seconds(round_s)));
    case MeterStatus::too_slow:
      return notice(
          "sensor-coarse"_warning,
          fmt::format("is a mean over {}, which is too long for a job of {}",
                      format_seconds(to_seconds(track.series().window)), format_seconds(round_s)));
    case MeterStatus::too_low:
      return notice("sensor-implausible"_warning,
                    fmt::format("shows {}, and such hardware draws at least {}", shown, expected));
    case MeterStatus::too_high:
      return notice("sensor-implausible"_warning,
                    fmt::format("shows {}, and no node draws over {}", shown, expected));
    case MeterStatus::frozen:
      return notice("sensor-stuck"_warning,
                    fmt::format("kept one value for {} while the load changed by {}",
                                format_seconds(sums.freeze.seconds),
                                format_si(sums.freeze.change_watts, "W")));
    case MeterStatus::disagrees:
      return notice(
          "sensor-implausible"_warning,
          fmt::format("comes to {}, but the same device reports a power of {}", shown, expected));
    case MeterStatus::below_parts:
      return notice(
          "parts-exceed-whole"_warning,
          fmt::format("shows {}, less than the {} of the meters inside it", shown, expected));
    default:
      return std::nullopt;
  }
}

/// What the total holds in place of a meter that is left out.
std::string replacement_of(const Meter& failed, const NodeTotals& totals,
                           const NodeSummary& summary) {
  if (failed.coverage() == 0) return "it gives no figure";
  std::vector<std::string> names;
  for (const Meter* meter : totals.selection.counted) {
    const bool is_sibling = is_same_family(*meter->device, *failed.device);
    if (meter->is_valid() && !is_sibling && meter->device->kind != recording::DeviceKind::gpu &&
        (meter->coverage() & failed.coverage()) != 0) {
      names.push_back(meter->device->source + '/' + meter->device->name);
    }
  }
  if (summary.energy.estimated && (failed.coverage() & covers_cpu) != 0) {
    return "CPU energy is estimated instead";
  }
  if (names.empty()) return "the total lacks its energy";
  return fmt::format("the total uses {} instead", name_a_few(names));
}

/// One warning for a meter that failed, and otherwise one for each kind of fault in its series.
void warn_of_meter(const Meter& meter, const NodeTotals& totals, double round_s,
                   NodeSummary& summary) {
  const recording::Device& device = *meter.device;
  const auto counter = totals.tracks.find(device.source, device.name, recording::quantity::energy);
  std::optional<TrackIndex> explained;
  const auto explain = [&](const CheckResult& verdict, TrackIndex track,
                           const std::string& instead) {
    auto notice =
        describe_failure(verdict, totals.tracks[track], totals.accumulator.sums(track), round_s);
    if (!notice) return;
    notice->message += "; " + instead;
    summary.warnings.push_back(std::move(*notice));
    explained = track;
  };
  if (!meter.is_valid()) {
    explain(meter.verdict, meter.track, replacement_of(meter, totals, summary));
    if (explained) return;
  } else if (meter.failed_counter) {
    explain(*meter.failed_counter, *counter, "its power readings are used instead");
  } else if (meter.partial_failure) {
    const bool is_used =
        std::ranges::count(totals.selection.counted, &meter) > 0 ||
        (!totals.selection.enclosing.empty() && device.kind != recording::DeviceKind::node);
    explain(*meter.partial_failure, meter.track,
            is_used ? "that time is missing" : replacement_of(meter, totals, summary));
  } else if (meter.sums->steps.above > 0 && totals.selection.enclosing.empty() &&
             device.kind == recording::DeviceKind::node) {
    // Too much of the job came after its last step.
    explain({MeterStatus::too_coarse}, meter.track, replacement_of(meter, totals, summary));
  }
  for (const std::string_view what : {recording::quantity::energy, recording::quantity::power}) {
    const auto track = totals.tracks.find(device.source, device.name, what);
    if (!track || track == explained) continue;
    warn_of_faults(totals.tracks[*track], meter.series->zero_when_asleep, summary.warnings);
  }
}

/// Whether the total would lack it even if it were valid.
bool is_never_counted(const Meter& meter, const MeterSelection& selection) {
  const recording::Device& device = *meter.device;
  if (device.kind == recording::DeviceKind::part) return true;
  if (device.kind == recording::DeviceKind::gpu) return !meter.claimed;
  // A laptop's APU is inside the CPU's own meter.
  return meter.is_gpu() && !selection.cpus.empty() &&
         device.preference < selection.cpus.front()->device->preference;
}

/// Why a node that ran for some time has no energy at all, if no meter has said so already.
recording::Notice explain_no_energy(const NodeTotals& totals, double round_s) {
  const auto cpu = totals.accumulator.share().node_cpu();
  const bool enabled = totals.accumulator.model().enabled;
  if (enabled && cpu && round_s < to_seconds(totals.tracks[*cpu].series().update_period)) {
    return too_short(totals.tracks[*cpu].series(), round_s);
  }
  return {"no-energy"_warning,
          fmt::format(R"(no energy sensor gave a figure, and {} (see "jobwatt sensors"))",
                      enabled ? "there are too few readings of CPU time for an estimate"
                              : "the estimate is turned off")};
}

/// A denied sensor matters only if no other measured the CPU, and then one warning is enough.
void filter_denied_sensors(NodeSummary& summary) {
  bool wanted = summary.energy.estimated || (summary.energy.covers & covers_cpu) == 0;
  std::vector<recording::Notice> kept;
  for (recording::Notice& notice : summary.warnings) {
    if (notice.code == "sensor-denied"_warning) {
      if (!std::exchange(wanted, false)) continue;
      notice.message += summary.energy.estimated ? "; CPU energy is estimated" : "";
      notice.message += R"( (see "jobwatt sensors"))";
    }
    kept.push_back(std::move(notice));
  }
  summary.warnings = std::move(kept);
}

}  // namespace

void add_sensor_warnings(const NodeTotals& totals, NodeSummary& summary) {
  filter_denied_sensors(summary);
  if (summary.measured.empty() || !summary.header.node.measured) return;
  const double round_s = summary.duration_s / static_cast<double>(summary.rounds.size());
  std::vector<recording::Notice>& warnings = summary.warnings;
  bool was_too_short = false;
  for (const Meter& meter : totals.meters) {
    if (is_never_counted(meter, totals.selection)) continue;
    warn_of_meter(meter, totals, round_s, summary);
    if (meter.verdict.status == MeterStatus::too_short && !std::exchange(was_too_short, true)) {
      warnings.push_back(too_short(*meter.series, round_s));
    }
  }

  // In a scheduler's job they may be hidden on purpose; the run then checks what was allocated.
  const int gpus = summary.header.node.gpus_installed;
  if (gpus > 0 && summary.header.run.job_id.empty() && (summary.energy.covers & covers_gpu) == 0 &&
      std::ranges::none_of(totals.meters, &Meter::is_gpu)) {
    warnings.push_back(
        {"gpus-unread"_warning,
         fmt::format(R"(the total lacks {} that could not be read (see "jobwatt sensors"))",
                     count_of(gpus, "GPU"))});
  }
  const bool explained = was_too_short || std::ranges::count(warnings, "no-energy"_warning,
                                                             &recording::Notice::code) > 0;
  if (!summary.energy.available() && !explained) {
    warnings.push_back(explain_no_energy(totals, round_s));
  }
}

}  // namespace jobwatt::analysis
