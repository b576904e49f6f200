#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/analysis_observer.hpp"
#include "analysis/cpu_share.hpp"
#include "analysis/estimate.hpp"
#include "analysis/meters.hpp"
#include "analysis/presence.hpp"

namespace jobwatt {

/// The times for which other recordings of the same node have been counted.
struct AlreadyCounted {
  Spans hardware;                     ///< All but GPUs.
  std::map<std::string, Spans> gpus;  ///< By device.
  Spans work;                         ///< The job's own processes were part of what they saw.
};

/// The running totals of one recording. Time is entered once, in order, a stretch at a time.
class Ledger {
 public:
  struct MeterTracks {
    std::size_t device;
    std::optional<TrackIndex> counter;
    std::optional<TrackIndex> gauge;
  };

  Ledger(AlreadyCounted elsewhere, AnalysisObserver* observer)
      : elsewhere_(std::move(elsewhere)), observer_(observer) {}

  /// After every change to either.
  void configure(const Header& header, const Tracks& tracks);
  void enter(const Window& stretch, const Tracks& tracks, const Presence& presence);

  /// They point into `tracks` and this ledger.
  std::vector<Meter> meters(const Tracks& tracks, const Presence& presence) const;
  const std::vector<MeterTracks>& meter_tracks() const { return meter_tracks_; }
  const Tally& tally(TrackIndex track) const { return accounts_[track].tally; }
  /// Of a gauge.
  std::optional<double> highest(TrackIndex track) const;

  const EstimateModel& model() const { return model_; }
  /// The estimate's tally, if there is one and it has anything to go on.
  const Tally* estimate(const Tracks& tracks) const;
  const CpuShare& share() const { return share_; }

  const Spans& measured() const { return measured_; }
  double duration_s() const { return duration_s_; }
  /// For each round, the time that no other recording has counted.
  const std::vector<double>& round_seconds() const { return round_seconds_; }
  /// Over whole intervals; nothing if there was none.
  std::optional<double> peak_watts() const { return peak_watts_; }
  const AlreadyCounted& elsewhere() const { return elsewhere_; }

  /// The length of the intervals in which shares and the peak are taken. A shorter one would show
  /// how counters step rather than how power varies.
  static constexpr Nanos interval = 1s;

 private:
  struct Account {
    Tally tally;
    bool gives_energy = false;
    std::string gpu;  ///< Its device's name, if that is a GPU.
    double highest;
    std::vector<Amount> slices;  ///< Of the stretch being entered.
  };

  void enter_uniform(const Window& stretch, const Tracks& tracks);
  bool is_counted_elsewhere(const Account& account, Instant time) const;
  void show(Span span, const Tracks& tracks) const;
  void find_parts(const Tracks& tracks);
  void enter_slices(Account& account, const Window& stretch, bool counted_elsewhere);
  void find_peak(const Tracks& tracks, const Presence& presence);
  Health health(const Series& series, const Tally& tally) const;

  AlreadyCounted elsewhere_;
  AnalysisObserver* observer_;
  EstimateModel model_;
  CpuShare share_;
  std::vector<Account> accounts_;
  std::vector<MeterTracks> meter_tracks_;
  Account estimate_{};
  Spans measured_;
  double duration_s_ = 0;
  std::vector<double> round_seconds_;
  std::size_t rounds_entered_ = 0;
  std::optional<double> peak_watts_;

  // Of the stretch being entered.
  std::vector<Instant> edges_;
  std::vector<Amount> node_cpu_;
  std::vector<Amount> job_cpu_;
  std::vector<double> parts_;
};

}  // namespace jobwatt
