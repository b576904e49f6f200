#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "sources/common/file_source.hpp"
#include "sources/common/hwmon.hpp"
#include "sources/discoveries.hpp"
#include "sources/gpu/amd_cards.hpp"

namespace jobwatt {
namespace {

class AmdGpuSource final : public FileSource {
 public:
  /// False if the card tells neither its energy nor its power.
  bool add_card(const AmdCard& card) {
    add_device(card.meter);
    const std::string& name = card.meter.name;
    const AmdMetrics& metrics = card.metrics;
    const Series busy = gauge_series(name, quantity::utilisation, "%", {1, update_period, 100});
    Table table{SensorFile(card.drm.folder / "gpu_metrics")};
    if (metrics.energy > 0) {
      const Signal signal{amd_joules_per_count, update_period, most_watts::gpu,
                          metrics.energy_range};
      table.fields.push_back({&AmdMetrics::energy, add_series(energy_series(name, signal))});
    }
    if (metrics.watts > 0) {
      const Signal signal{1, update_period, most_watts::gpu};
      table.fields.push_back({&AmdMetrics::watts, add_series(power_series(name, signal))});
    }
    const bool has_power = metrics.watts > 0 || add_hwmon_power(card);
    if (metrics.busy_percent) {
      table.fields.push_back({&AmdMetrics::busy_percent, add_series(busy)});
    } else if (const fs::path file = card.drm.folder / "gpu_busy_percent"; is_present(file)) {
      add_file(card.meter, busy, file);
    }
    if (!table.fields.empty()) tables_.push_back(std::move(table));
    return has_power || metrics.energy > 0;
  }

  void read(Sample& sample) override {
    FileSource::read(sample);
    for (const Table& table : tables_) {
      std::array<char, 128> buffer;
      const auto bytes = table.file.head(buffer);
      if (!bytes || bytes->empty()) {
        table.file.report(sample, bytes, "metrics");
        continue;
      }
      const AmdMetrics metrics = parse_amd_metrics(*bytes);
      for (const auto& [member, series] : table.fields) {
        if (metrics.*member >= 0) {
          sample.set(series, *(metrics.*member));
        } else {
          sample.fail(fmt::format("{} holds no {}", table.file.path().native(),
                                  catalog().series[series].quantity));
        }
      }
    }
  }

 private:
  static constexpr Nanos update_period = 1ms;

  struct Field {
    std::optional<std::int64_t> AmdMetrics::* member;
    SeriesIndex series;
  };
  struct Table {
    SensorFile file;
    std::vector<Field> fields;
  };

  bool add_hwmon_power(const AmdCard& card) {
    const Series power = power_series(card.meter.name, {1e-6, update_period, most_watts::gpu});
    for (const std::string& hwmon : list_folder(card.drm.folder / "hwmon")) {
      const fs::path average = card.drm.folder / "hwmon" / hwmon / "power1_average";
      const fs::path instant = average.parent_path() / "power1_input";
      // Some GPUs have the first file and fail every read of it.
      const fs::path& file = read_integer(average) || !is_present(instant) ? average : instant;
      if (is_present(file)) return add_file(card.meter, power, file);
    }
    return false;
  }

  std::vector<Table> tables_;
};

}  // namespace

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

}  // namespace jobwatt
