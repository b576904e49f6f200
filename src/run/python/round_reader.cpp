#include "run/python/round_reader.hpp"

#include <algorithm>

#include "analysis/completeness.hpp"
#include "analysis/run_tags.hpp"
#include "run/python/summary_words.hpp"

namespace jobwatt::run::python {
namespace {

recording::Block rows_since(const recording::Block& block, Instant since) {
  const auto first = std::ranges::lower_bound(block.times, since);
  const auto skipped = (first - block.times.begin()) * std::ssize(block.series);
  return {{first, block.times.end()},
          block.series,
          {block.values.begin() + skipped, block.values.end()}};
}

}  // namespace

void RoundReader::open(const recording::Execution& execution, Instant since) {
  Round& round = round_.emplace(
      Round{{execution.key}, since, {execution.begin, Instant::max()}, analysis::NodeAnalysis()});
  round.analysis.describe(known_);
  round.log.describe(known_);
  for (const auto& [kind, profile] : described_) round.analysis.take_profile(profile);
  round.analysis.note(recording::Anchor::now());
  for (const recording::Notice& notice : notices_) round.analysis.note(notice);
}

void RoundReader::describe(const recording::Description& description) {
  if (description.header) known_.header = description.header;
  for (const recording::Device& device : description.devices) {
    if (std::ranges::count(known_.devices, device) == 0) known_.devices.push_back(device);
  }
  known_.series.insert(description.series.begin(), description.series.end());
  if (!round_) return;
  round_->analysis.describe(description);
  round_->log.describe(description);
}

void RoundReader::note(const recording::Event& event) {
  if (const auto* anchor = std::get_if<recording::Anchor>(&event);
      anchor && anchor->time == wanted_anchor_) {
    seen_anchor_ = anchor->time;
  }
  // What is wrong with a sensor is said once, and holds for every later round.
  if (const auto* notice = std::get_if<recording::Notice>(&event)) notices_.push_back(*notice);
  if (!round_) return;
  const auto* execution = std::get_if<recording::Execution>(&event);
  if (execution == nullptr) {
    round_->analysis.note(event);
  } else if (round_->executions.contains(execution->key)) {
    recording::Execution only = *execution;
    only.round = 0;
    round_->analysis.note(only);
  }
}

void RoundReader::take(std::span<const recording::Block> blocks) {
  if (!round_) return;
  std::vector<recording::Block> kept;
  for (const recording::Block& block : blocks) {
    recording::Block rows = rows_since(block, round_->since);
    if (!rows.times.empty()) round_->log.add(kept.emplace_back(std::move(rows)));
  }
  if (!kept.empty()) round_->analysis.take(kept);
  if (!live_) return;

  std::multimap<Instant, Json> samples;
  for (const recording::Block& block : kept) {
    for (std::size_t tick = 0; tick < block.times.size(); ++tick) {
      const Instant time = block.times[tick];
      if (time < round_->span.begin || time > round_->span.end) continue;
      samples.emplace(time, round_->log.sample_json(block, tick, round_->span.begin));
    }
  }
  for (const auto& [time, sample] : samples) live_(sample);
}

void RoundReader::take_profile(const recording::Profile& profile) {
  // A function is described only once, and later rounds need it too.
  recording::Profile& known =
      described_.try_emplace(profile.kind, recording::Profile{profile.kind, profile.unit})
          .first->second;
  known.functions.insert(profile.functions.begin(), profile.functions.end());
  known.stacks.insert(profile.stacks.begin(), profile.stacks.end());
  if (round_) round_->analysis.take_profile(profile);
}

Json RoundReader::close(const Settings& settings, const fs::path& folder) {
  Round round = std::move(*round_);
  round_.reset();
  analysis::NodeSummary node = std::move(round.analysis).finish();
  node.state = analysis::State::finished;
  analysis::RunSummary run{.folders = {folder},
                           .ids = {node.header.run.id},
                           .header = node.header,
                           .started = node.started()};
  for (const recording::Notice& notice : node.warnings) {
    run.warnings.push_back({notice.code, node.header.node.host, notice.message});
  }
  const analysis::LoadedRecording recording{.summary = {.header = node.header}};
  enter_tags({&recording, 1}, run);
  run.nodes.push_back(std::move(node));
  judge_ending(run);
  add_up_nodes(run);
  const analysis::Facility facility = facility_of(run, settings);
  std::string report;
  views::write_json_report(run, facility, [&](std::string_view part) { report += part; });

  round.log.close();
  Json series = Json::array();
  for (analysis::TrackIndex index = 0; index < round.log.size(); ++index) {
    if (round.log.has_readings(index)) series.push_back(round.log.series_json(index, round.span));
  }
  return Object()
      .add("summary", Json::parse(report))
      .add("words", summary_words(run, facility))
      .add("series", std::move(series))
      .done();
}

}  // namespace jobwatt::run::python
