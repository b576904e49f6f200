#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/active_executions.hpp"
#include "analysis/cpu_share.hpp"
#include "analysis/estimate.hpp"
#include "analysis/idle_stretches.hpp"
#include "analysis/meters.hpp"
#include "analysis/plausibility.hpp"
#include "analysis/profile/activity.hpp"
#include "analysis/share_history.hpp"
#include "analysis/spans.hpp"
#include "analysis/tracks.hpp"
#include "recording/marks.hpp"

namespace jobwatt::analysis {

/// Which of a node's recordings were going on at the same time.
struct NodeConcurrency {
  Concurrency jobs;     ///< Those whose work is not part of another's.
  Concurrency marking;  ///< Those that had a region open.
  std::map<std::string, Concurrency> marking_on_gpu;  ///< By device.
};

/// What the analysis of one recording has to know of the others of its node.
struct OtherRecordings {
  // The times that they count, and that this one therefore leaves out.
  Spans hardware;                     ///< All but GPUs.
  std::map<std::string, Spans> gpus;  ///< By device.
  Spans work;                         ///< The job's own processes were part of what they saw.
  /// Null if none of them overlaps this one.
  std::shared_ptr<const NodeConcurrency> concurrency;
  /// The rounds of the run's earlier launches, which come before this recording's.
  std::size_t earlier_rounds = 0;
};

class EnergyAccumulator;
struct NodeTotals;

/// Is told of each step in the analysis of a recording.
class AnalysisObserver {
 public:
  virtual ~AnalysisObserver() = default;
  /// `not_yet_counted` says for each track whether no other recording has counted it in this span.
  virtual void entered(Span span, const Tracks& tracks, const std::vector<bool>& not_yet_counted,
                       const EnergyAccumulator& accumulator) = 0;
  virtual void marked(const recording::Marks& marks, const ActiveExecutions& active) = 0;
  virtual void end_recording(const NodeTotals& totals) = 0;

  /// Only if it does are the next two called.
  virtual bool wants_stacks() const = 0;
  virtual void sampled(Span tick, CpuActivity activity, double cpu_s) = 0;
  virtual void take_stacks(const CallTrees& trees) = 0;
};

/// The job's part of the shared hardware's energy in one interval.
struct SharedInterval {
  Span span;
  double part = 1;
  double watts_per_busy_thread = 0;  ///< Of the estimate, at this interval's load.
};

/// The running totals of one recording. Time is entered once, in order, a stretch at a time.
class EnergyAccumulator {
 public:
  struct MeterTracks {
    std::size_t device;
    std::optional<TrackIndex> counter;
    std::optional<TrackIndex> gauge;
    bool has_siblings = false;  ///< Its source has more meters of its kind.
  };

  EnergyAccumulator(OtherRecordings elsewhere, AnalysisObserver* observer)
      : elsewhere_(std::move(elsewhere)), observer_(observer) {}

  /// Call it whenever the header or the tracks have changed.
  void configure(const recording::Header& header, const Tracks& tracks);
  void enter(const Window& stretch, const Tracks& tracks, const ActiveExecutions& active);
  /// No interval before `time` will be asked for again.
  void forget_before(Instant time);

  /// They point into `tracks` and this accumulator.
  std::vector<Meter> meters(const Tracks& tracks, const ActiveExecutions& active) const;
  const std::vector<MeterTracks>& meter_tracks() const { return meter_tracks_; }
  const SeriesSums& sums(TrackIndex track) const { return states_[track].sums; }
  /// Of a gauge, over all rounds.
  std::optional<double> highest(TrackIndex track) const;

  const EstimateModel& model() const { return model_; }
  /// The estimate's sums, if there is one and it has anything to go on.
  const SeriesSums* estimate(const Tracks& tracks) const;
  /// The estimate's joules in a span that has been entered. The load curve is applied to whole
  /// intervals, so the parts of a span add up to it.
  Integral estimate_in(Span span, const Tracks& tracks) const;
  const CpuShare& share() const { return share_; }
  /// Those that have been entered and not forgotten, in order.
  const std::vector<SharedInterval>& shared_intervals() const { return shared_intervals_; }

  const ShareHistory& share_history() const { return share_history_; }
  Spans idle() const { return idle_.spans(); }

  const Spans& measured() const { return measured_; }
  double duration_s() const { return duration_s_; }
  /// For each round, the time that no other recording has counted.
  const std::vector<double>& round_seconds() const { return round_seconds_; }
  /// Over the whole intervals in which these meters were counted; nothing if there was none.
  std::optional<double> peak_watts(const MeterSelection& selection) const;
  const OtherRecordings& elsewhere() const { return elsewhere_; }

  /// The length of the intervals in which shares and the peak are taken. A shorter one would show
  /// how counters step rather than how power varies.
  static constexpr Nanos interval = 1s;

 private:
  struct TrackState {
    SeriesSums sums;
    bool gives_energy = false;
    std::string gpu;  ///< Its device's name, if that is a GPU.
    Margin at_end;    ///< Of its steps. It holds only if the measured time ends here.
    FreezeCheck freeze_check;
    ShortfallCheck shortfall_check;
    std::vector<Integral> slices;  ///< Of the stretch being entered.
  };

  void enter_uniform(const Window& stretch, const Tracks& tracks);
  bool is_counted_elsewhere(const TrackState& state, Instant time) const;
  void notify_observer(Span span, const Tracks& tracks) const;
  void find_parts(const Tracks& tracks);
  void enter_slices(TrackState& state, const Window& stretch, bool counted_elsewhere);
  static void enter_margins(TrackState& state, const Track& track, Span span, bool continues);
  void check_intervals(const Tracks& tracks, std::span<const Meter> all);
  void check_freeze(const MeterTracks& meter, recording::DeviceKind kind,
                    std::span<const TrackIndex> references, bool by_estimate);
  void check_shortfall(const MeterTracks& meter, recording::DeviceKind kind,
                       std::span<const TrackIndex> parts, const Tracks& tracks);
  double seconds_of_slice(std::size_t i) const { return to_seconds(edges_[i + 1] - edges_[i]); }
  void find_peak(const Tracks& tracks, const MeterSelection& selection);
  void extend_share_history(const MeterSelection& selection);
  MeasuredTime measured_time() const;

  OtherRecordings elsewhere_;
  AnalysisObserver* observer_;
  EstimateModel model_;
  CpuShare share_;
  std::vector<TrackState> states_;
  std::vector<MeterTracks> meter_tracks_;
  TrackState estimate_{};
  Spans measured_;
  double duration_s_ = 0;
  std::vector<double> round_seconds_;
  std::size_t rounds_entered_ = 0;
  std::vector<SharedInterval> shared_intervals_;
  ShareHistory share_history_;
  IdleStretches idle_;
  /// By the tracks that were counted, since a meter may fail only later.
  std::map<std::vector<TrackIndex>, double> peak_watts_;

  // Of the stretch being entered.
  std::vector<Instant> edges_;
  std::vector<Integral> node_cpu_;
  std::vector<Integral> job_cpu_;
  std::vector<double> parts_;
};

}  // namespace jobwatt::analysis
