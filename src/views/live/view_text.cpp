#include "views/live/view_text.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::views::live {
namespace {

std::string amount_text(std::optional<double> amount) {
  return amount ? amount_phrase(*amount) : no_figure;
}

std::string hardware_power_note(const analysis::Energy& energy, bool is_shared) {
  return (is_shared ? "with others; " : "") + power_basis(energy);
}

std::string share_power_note(const analysis::Energy& share, bool is_shared) {
  return (is_shared ? "the job's share; " : "") + power_basis(share);
}

/// Of a run or a node.
Texts energy_texts(const auto& view) {
  const ShareView& share = view.job_share;
  return {{"state", state_text(view)},
          {"share", joules_phrase(share.energy)},
          {"share_watts", power_phrase(share.watts, share.energy)},
          {"energy", joules_phrase(view.energy)},
          {"watts", power_phrase(view.watts, view.energy)},
          {"basis", basis_phrase(view.energy)}};
}

}  // namespace

std::string state_text(const RunEntry& run) {
  if (run.state != Activity::finished) return std::string(to_string(run.state));
  const bool succeeded = run.exit_code.value_or(0) == 0 && !run.signal;
  return succeeded ? "finished" : ending_phrase(run.exit_code, run.signal);
}

std::string state_text(const NodeView& node) {
  const std::string state(to_string(node.state));
  return node.silent_s ? state + " for " + format_seconds(*node.silent_s) : state;
}

Texts texts_of(const RunEntry& run) {
  std::string started = run.started_at;
  boost::replace_first(started, "T", " ");
  boost::replace_last(started, "Z", " UTC");
  Texts texts = energy_texts(run);
  texts.insert(texts.end(),
               {{"started", std::move(started)},
                {"time", format_seconds(run.duration_s)},
                {"estimate_mark", estimate_mark(run.energy)},
                {"power_note", hardware_power_note(run.energy, run.is_shared)},
                {"share_note", share_power_note(run.job_share.energy, run.is_shared)}});
  return texts;
}

Texts texts_of(const NodeView& node) { return energy_texts(node); }

Texts texts_of(const DeviceView& device) {
  return {{"energy", joules_phrase(device.energy)},
          {"watts", power_phrase(device.watts, device.energy)},
          {"basis", basis_phrase(device.energy)}};
}

Texts texts_of(const RegionView& region) {
  return {{"threads", amount_text(region.threads)},
          {"time", format_seconds(region.duration_s)},
          {"share", joules_phrase(region.job_share.energy)},
          {"energy", joules_phrase(region.energy)},
          {"basis", basis_phrase(region.job_share.energy)}};
}

Texts texts_of(const CounterView& counter) {
  return {{"value", amount_text(counter.value)},
          {"per_second", amount_text(counter.per_second)},
          {"per_joule", counter.per_joule ? counter.per_joule_text : no_figure}};
}

std::string loading_text(const RunView& run) {
  return fmt::format("only {} of the run has been read so far; the figures lack the rest",
                     percent_phrase(run.loaded));
}

KeyFigure power_now_figure(const RunView& run) {
  const std::string hardware = power_phrase(run.watts, run.energy);
  KeyFigure figure{"Power now", hardware, hardware_power_note(run.energy, false)};
  if (run.is_shared) {
    figure.value = power_phrase(run.job_share.watts, run.job_share.energy);
    figure.note =
        fmt::format("{}; {} with others", share_power_note(run.job_share.energy, true), hardware);
  }
  if (run.silent_nodes > 0) figure.note += "; without " + count_of(run.silent_nodes, "silent node");
  return figure;
}

}  // namespace jobwatt::views::live
