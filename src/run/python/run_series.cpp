#include "run/python/run_series.hpp"

#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "analysis/load_runs.hpp"
#include "recording/reader.hpp"
#include "recording/run_folder.hpp"
#include "run/python/series_log.hpp"
#include "run/python/span_shares.hpp"
#include "run/python/summary_words.hpp"

namespace jobwatt::run::python {
namespace {

/// Where and when a recording was made.
class RecordingOrigin : public recording::RecordSink {
 public:
  void describe(const recording::Description& description) override {
    if (description.header) host_ = description.header->node.host;
  }
  void note(const recording::Event& event) override {
    if (const auto* anchor = std::get_if<recording::Anchor>(&event); anchor && !anchor_)
      anchor_ = *anchor;
    if (const auto* execution = std::get_if<recording::Execution>(&event)) {
      first_begin_ = std::min(first_begin_.value_or(execution->begin), execution->begin);
      executions_.try_emplace(execution->key, *execution);
    }
  }
  void take(std::span<const recording::Block> /*blocks*/) override {}

 protected:
  /// Without an execution, nothing was measured.
  bool is_usable() const { return anchor_ && first_begin_; }
  Instant origin() const { return *first_begin_; }
  recording::Execution execution(const std::string& key) const {
    return executions_.contains(key) ? executions_.at(key) : recording::Execution();
  }
  std::string line(Json object) const {
    object["host"] = host_;
    object["origin_unix_ns"] =
        (anchor_->wall + (origin() - anchor_->time)).time_since_epoch().count();
    return json_text(object) + '\n';
  }

 private:
  std::string host_;
  std::optional<recording::Anchor> anchor_;
  std::optional<Instant> first_begin_;
  std::map<std::string, recording::Execution> executions_;
};

class SensorLines : public RecordingOrigin {
 public:
  void describe(const recording::Description& description) override {
    RecordingOrigin::describe(description);
    log_.describe(description);
  }
  void take(std::span<const recording::Block> blocks) override {
    for (const recording::Block& block : blocks) {
      log_.add(block);
      latest_ = std::max(latest_, block.times.back());
    }
  }

  void write(const views::Output& out) {
    log_.close();
    for (analysis::TrackIndex index = 0; is_usable() && index < log_.size(); ++index) {
      if (log_.has_readings(index)) out(line(log_.series_json(index, {origin(), latest_})));
    }
  }

 private:
  SeriesLog log_;
  Instant latest_{};
};

class CounterLines : public RecordingOrigin {
 public:
  void take_marks(const recording::Marks& marks) override {
    for (const recording::MarkTick& tick : marks.ticks) {
      for (const recording::ProcessMarks& news : tick.processes) {
        for (const recording::CounterValue& value : news.counters) {
          History& history = histories_[{marks.counters.at(value.counter).name, marks.source,
                                         news.process, value.thread}];
          history.process = marks.processes.at(news.process);
          history.times.push_back(tick.end);
          history.values.push_back(current_value(value));
        }
      }
    }
  }

  void write(const views::Output& out) const {
    if (!is_usable()) return;
    const auto seconds = [&](Instant time) { return to_seconds(time - origin()); };
    for (const auto& [key, history] : histories_) {
      const recording::Execution around = execution(history.process.execution);
      if (around.warmup) continue;
      out(line(Object()
                   .add("name", std::get<0>(key))
                   .add("round", around.round)
                   .add("rank", history.process.rank.value_or(around.rank.value_or(0)))
                   .add("process", std::get<2>(key))
                   .add("thread", std::get<3>(key))
                   .add("times_s", array_of(history.times, seconds))
                   .add("values", Json(history.values))
                   .done()));
    }
  }

 private:
  struct History {
    recording::MarkedProcess process;
    std::vector<Instant> times;
    std::vector<double> values;
  };

  static double current_value(const recording::CounterValue& value) {
    return value.sets > 0 ? value.last : static_cast<double>(value.whole) + value.real;
  }

  /// By name, source, process and thread.
  std::map<std::tuple<std::string, std::string, std::uint32_t, std::uint32_t>, History> histories_;
};

template <class Lines>
void write_lines(const fs::path& run, const views::Output& out) {
  for (const fs::path& recording : recording::recordings_in(run)) {
    Lines lines;
    read_recording(recording, lines);
    lines.write(out);
  }
}

}  // namespace

void write_series(const fs::path& run, const views::Output& out) {
  write_lines<SensorLines>(run, out);
}
void write_counters(const fs::path& run, const views::Output& out) {
  write_lines<CounterLines>(run, out);
}

void write_words(const fs::path& run, const Settings& settings, const views::Output& out) {
  const analysis::RunSummary summary = analysis::load_runs({run});
  out(json_text(summary_words(summary, facility_of(summary, settings))) + '\n');
}

void write_shares(const fs::path& run, const views::Output& out) {
  LineReader lines(STDIN_FILENO);
  const int parts = Json::parse(lines.next(Deadline::max()).value_or("")).get<int>();
  Json spans = Json::array();
  while (const auto line = lines.next(Deadline::max())) spans.push_back(Json::parse(*line));
  out(json_text(span_shares(analysis::load_runs({run}), spans, parts)) + '\n');
}

}  // namespace jobwatt::run::python
