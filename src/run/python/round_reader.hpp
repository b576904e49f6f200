#pragma once

#include <optional>
#include <set>

#include "analysis/node_analysis.hpp"
#include "run/python/series_log.hpp"
#include "views/report/report.hpp"

namespace jobwatt::run::python {

/// Takes a recording as it grows, and gives each round an analysis of its own.
class RoundReader : public recording::RecordSink {
 public:
  using OnSample = std::function<void(const Json&)>;

  /// `live` may be empty. It gets each sample of a round.
  explicit RoundReader(OnSample live) : live_(std::move(live)) {}

  /// Readings from before `since` are not the round's.
  void open(const recording::Execution& execution, Instant since);
  /// The round goes on after a pause.
  void resume(const recording::Execution& execution) { round_->executions.insert(execution.key); }
  bool is_open() const { return round_.has_value(); }
  /// Live samples stop here, although the readings that close the round are still to come.
  void end_at(Instant time) { round_->span.end = time; }
  /// The round's report, words and series.
  Json close(const Settings& settings, const fs::path& folder);

  bool has_seen(const recording::Anchor& anchor) const { return seen_anchor_ == anchor.time; }
  void look_for(const recording::Anchor& anchor) { wanted_anchor_ = anchor.time; }

  void describe(const recording::Description& description) override;
  void note(const recording::Event& event) override;
  void take(std::span<const recording::Block> blocks) override;
  void take_marks(const recording::Marks& marks) override {
    if (round_) round_->analysis.take_marks(marks);
  }
  void take_profile(const recording::Profile& profile) override;

 private:
  struct Round {
    std::set<std::string> executions;
    Instant since;
    analysis::Span span;
    analysis::NodeAnalysis analysis;
    SeriesLog log;
  };

  OnSample live_;
  recording::Description known_;
  std::vector<recording::Notice> notices_;
  std::map<recording::ProfileKind, recording::Profile> described_;
  std::optional<Round> round_;
  Instant wanted_anchor_;
  Instant seen_anchor_;
};

}  // namespace jobwatt::run::python
