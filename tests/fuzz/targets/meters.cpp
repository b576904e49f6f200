#include <cmath>

#include "analysis/added_meters.hpp"
#include "analysis/carbon_file.hpp"
#include "analysis/power_model/cpu_model.hpp"
#include "analysis/power_model/power_curve.hpp"
#include "analysis/track.hpp"
#include "base/error.hpp"
#include "formats/meters/meter_log.hpp"
#include "formats/meters/prometheus_client.hpp"
#include "fuzz/target.hpp"

namespace jobwatt::fuzz {

void carbon_file(std::string_view input) {
  const auto file = analysis::CarbonFile::parse(input, "factors");
  const analysis::DrawnEnergy all{file.periods.front().begin, file.periods.back().end, 1};
  const double factor = file.mean_factor({&all, 1});
  require(factor >= 0 && factor <= 2501, "the mean is a possible factor");
}

void cpu_name(std::string_view input) {
  require(analysis::is_same_cpu(input, input), "a CPU is the same as itself");
  for (const bool is_virtual : {false, true}) {
    const auto curve = analysis::power_curve_of(
        {.model = std::string(input), .cores = 8, .threads = 16, .is_virtual = is_virtual}, {});
    require(curve && curve->idle_watts > 0 && curve->full_watts > curve->idle_watts &&
                std::isfinite(curve->full_watts),
            "every CPU has a rising curve");
  }
}

/// For a run of a minute that begins at 2024-03-25 10:00 UTC.
void meter_log(std::string_view input) {
  analysis::RunSummary run{.ids = {"run"}};
  run.nodes.push_back({.header = {.node = {.host = "n1"}},
                       .anchor = recording::Anchor{.wall = WallTime(1'711'360'800s)},
                       .measured = {{Instant(0s), Instant(1min)}}});
  for (const formats::meters::AddedSeries& series :
       formats::meters::read_meter_log(TimeTable::parse(input, "log"), {}, run)) {
    require(std::ranges::is_sorted(series.readings, {}, &formats::meters::MeterReading::time),
            "readings are in order");
  }
}

void prometheus_answer(std::string_view input) { formats::meters::parse_prometheus_answer(input); }

void slurm_energy(std::string_view input) {
  const auto energy = recording::decode_slurm_energy(input);
  if (!energy) throw Error("it is malformed");
  const analysis::AddedMeter meter = analysis::slurm_meter(*energy);
  analysis::Track(meter.series).add(meter.readings, 0, {});
}

}  // namespace jobwatt::fuzz
