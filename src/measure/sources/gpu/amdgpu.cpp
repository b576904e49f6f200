#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "measure/sources/common/file_source.hpp"
#include "measure/sources/common/hwmon.hpp"
#include "measure/sources/gpu/amd_cards.hpp"
#include "measure/sources/gpu/gpu_sleep.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

class AmdGpuSource final : public FileSource {
 public:
  /// False if the card tells neither its energy nor its power.
  bool add_card(const AmdCard& card) {
    add_device(card.meter);
    const std::string& name = card.meter.name;
    const AmdMetrics& metrics = card.metrics;
    const SeriesIndex first = catalog().series.size();
    Sensors sensors{name, GpuSleep(card.drm.folder), SensorFile(card.drm.folder / "gpu_metrics")};
    if (metrics.energy > 0) {
      const Signal signal{amd_joules_per_count, update_period, most_watts::gpu,
                          metrics.energy_range};
      sensors.fields.push_back({&AmdMetrics::energy, add_series(energy_series(name, signal))});
    }
    const bool by_hwmon = metrics.watts <= 0 && add_hwmon_power(card, sensors.sleep);
    // An idle card may show 0 W for a moment, and the table of one that sleeps is not known yet.
    const bool by_table =
        !by_hwmon && (metrics.watts > 0 || (metrics.watts && metrics.energy > 0) ||
                      (card.is_asleep && sensors.table));
    if (by_table) {
      const Signal signal{1, update_period, most_watts::gpu};
      sensors.fields.push_back({&AmdMetrics::watts, add_series(sensors.sleep.power(name, signal))});
    }
    const Series busy = gauge_series(name, quantity::utilisation, "%", {1, update_period, 100});
    const fs::path busy_file = card.drm.folder / "gpu_busy_percent";
    if (metrics.busy_percent) {
      sensors.fields.push_back({&AmdMetrics::busy_percent, add_series(busy)});
    } else if (card.is_asleep ? is_present(busy_file) : read_integer(busy_file).has_value()) {
      add_file(card.meter, busy, busy_file);
    }
    for (SeriesIndex index = first; index < catalog().series.size(); ++index) {
      sensors.sleep.add(index, catalog().series[index]);
    }
    cards_.push_back(std::move(sensors));
    return by_hwmon || by_table || metrics.energy > 0;
  }

  void read(Sample& sample) override {
    for (Sensors& card : cards_) {
      card.sleep.read(sample, [&] {
        read_files_of(card.device, sample);
        if (!card.fields.empty()) read_table(card, sample);
      });
    }
  }

 private:
  static constexpr Nanos update_period = 1ms;

  struct Field {
    std::optional<std::int64_t> AmdMetrics::* member;
    SeriesIndex series;
  };
  struct Sensors {
    std::string device;
    GpuSleep sleep;
    SensorFile table;
    std::vector<Field> fields;
  };

  bool add_hwmon_power(const AmdCard& card, const GpuSleep& sleep) {
    const std::vector<fs::path> files = amd_power_files(card.drm);
    if (files.empty()) return false;
    // Some GPUs have the average and fail every read of it, and one that sleeps cannot be tried.
    const bool first_works = !card.is_asleep && read_integer(files.front());
    return add_file(card.meter,
                    sleep.power(card.meter.name, {1e-6, update_period, most_watts::gpu}),
                    first_works ? files.front() : files.back());
  }

  void read_table(const Sensors& card, Sample& sample) const {
    std::array<char, 128> buffer;
    const auto bytes = card.table.head(buffer);
    if (!bytes || bytes->empty()) {
      card.table.report(sample, bytes, "metrics");
      return;
    }
    const AmdMetrics metrics = parse_amd_metrics(*bytes);
    for (const auto& [member, series] : card.fields) {
      if (metrics.*member >= 0) {
        sample.set(series, *(metrics.*member));
      } else {
        sample.fail(fmt::format("{} holds no {}", card.table.path().native(),
                                catalog().series[series].quantity));
      }
    }
  }

  std::vector<Sensors> cards_;
};

Discovery discover_amdgpu(const SourceContext& context) {
  const std::string root = context.sysfs / "class/drm";
  const std::vector<AmdCard> cards = find_amd_cards(context);
  if (cards.empty()) return {.problem = "no AMD GPU in " + root};

  auto source = std::make_unique<AmdGpuSource>();
  const std::vector<Gpu> gpus = rocm_gpus(context, cards);
  for (const Gpu& gpu : gpus) source->add_gpu(gpu);
  std::string unmetered;
  for (const AmdCard& card : cards) {
    // An APU's meter covers CPUs too, which the job uses in any case.
    const bool wanted = card.meter.kind == DeviceKind::module ||
                        std::ranges::count(gpus, card.drm.name, &Gpu::device) > 0;
    if (wanted && !source->add_card(card)) {
      unmetered = fmt::format("{}/{} tells neither its energy nor its power", root, card.drm.name);
    }
  }
  Discovery discovery = FileSource::conclude(
      std::move(source),
      unmetered.empty() ? "no AMD GPU that this process may use in " + root : unmetered,
      hwmon_remedy("amdgpu", "amdgpu", "power1_*"));
  if (discovery.problem.empty()) discovery.problem = unmetered;
  return discovery;
}

}  // namespace

extern const SourceType amdgpu_source{
    .name = "amdgpu",
    .description = "AMD GPU energy, power and use",
    .discover = discover_amdgpu,
    .reads_gpus = true,
};

}  // namespace jobwatt::measure
