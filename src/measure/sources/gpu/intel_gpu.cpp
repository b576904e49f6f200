#include <algorithm>

#include <fmt/format.h>

#include "base/saturating.hpp"
#include "measure/sources/common/file_source.hpp"
#include "measure/sources/common/hwmon.hpp"
#include "measure/sources/gpu/drm.hpp"
#include "measure/sources/gpu/gpu_sleep.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

constexpr Signal intel_gpu_signal{1e-6, 10ms, most_watts::gpu};

/// The card's energy counter. With xe it may be absent or stand still, and the counter of the
/// package on the card then serves.
class IntelCounter {
 public:
  /// If the object is false, errno says why.
  explicit IntelCounter(const Hwmon& hwmon) : card_(hwmon.file("energy1_input")) {
    const fs::path package = hwmon.file("energy2_input");
    if (hwmon.driver == "xe" && is_present(package)) package_.emplace(package);
    if (card_ && package_ && !*package_) package_.reset();
  }

  explicit operator bool() const { return card_ || (package_ && *package_); }
  const fs::path& path() const { return package_ ? package_->path() : card_.path(); }

  std::optional<std::int64_t> read(Sample& sample) {
    if (!package_) return card_.number(sample);
    Sample ignored;
    const auto card = first_card_ == 0 ? std::nullopt : card_.number(ignored);
    if (first_card_ && card > highest_) {
      package_.reset();
      return card;
    }
    const auto package = package_->number(sample);
    if (!package) return std::nullopt;
    if (!first_card_) {
      first_card_ = card.value_or(0);
      first_package_ = *package;
    }
    if (*first_card_ == 0) return package;
    // The card holds the package, so a card's counter that works soon overtakes this.
    highest_ = *first_card_;
    saturating_add(highest_, std::max<std::int64_t>(*package - first_package_, 0));
    return highest_;
  }

 private:
  SensorFile card_;
  std::optional<SensorFile> package_;
  std::optional<std::int64_t> first_card_;
  std::int64_t first_package_ = 0;
  std::int64_t highest_ = 0;
};

/// Derives power from the counter. The drivers give no power, and only a gauge can show the 0 W
/// of a sleeping GPU.
class CounterSlope {
 public:
  /// Per second, since the reading before. It is 0 for the first reading after `restart`.
  std::optional<std::int64_t> next(std::int64_t count) {
    const Instant now = BootClock::now();
    if (count_ && count >= *count_) {
      // The counter's steps would dominate a shorter interval.
      if (now - time_ < intel_gpu_signal.update_period / 2) return slope_;
      slope_ = saturating_count(static_cast<double>(count - *count_) / to_seconds(now - time_));
    } else if (count_) {
      slope_.reset();
    }
    count_ = count;
    time_ = now;
    return slope_;
  }

  void restart() {
    count_.reset();
    slope_ = 0;
  }

 private:
  std::optional<std::int64_t> count_;
  std::optional<std::int64_t> slope_;
  Instant time_;
};

class IntelGpuSource final : public Source {
 public:
  using Source::add_gpu;

  void add_card(const std::string& name, const fs::path& folder, IntelCounter counter) {
    add_device({.name = name, .kind = DeviceKind::gpu, .preference = 50});
    Card& card = cards_.emplace_back(Card{std::move(counter), GpuSleep(folder)});
    const auto add = [&](const Series& series) {
      const SeriesIndex index = add_series(series);
      card.sleep.add(index, series);
      return index;
    };
    card.energy = add(energy_series(name, intel_gpu_signal));
    if (card.sleep.is_possible()) card.power = add(card.sleep.power(name, intel_gpu_signal));
  }

  void read(Sample& sample) override {
    for (Card& card : cards_) {
      bool is_awake = false;
      card.sleep.read(sample, [&] {
        is_awake = true;
        const auto count = card.counter.read(sample);
        if (!count) return;
        sample.set(card.energy, *count);
        if (card.power)
          sample.set(*card.power, card.slope.next(*count).value_or(recording::no_reading));
      });
      if (!is_awake) card.slope.restart();
    }
  }

 private:
  struct Card {
    IntelCounter counter;
    GpuSleep sleep;
    CounterSlope slope;
    SeriesIndex energy = 0;
    std::optional<SeriesIndex> power;
  };

  std::vector<Card> cards_;
};

std::string intel_card_name(const Hwmon& hwmon, std::size_t position) {
  for (const std::string& node : list_folder(hwmon.folder / "device/drm")) {
    if (number_between(node, "card")) return node;
  }
  return fmt::format("intel{}", position);
}

/// xe has a folder for each tile. i915 has one for each GT, which on a card is a tile, and a hwmon.
int count_tiles(const fs::path& folder, const std::string& card) {
  const auto count = [](const fs::path& parent, std::string_view prefix) {
    return std::ranges::count_if(list_folder(parent), [&](const std::string& name) {
      return number_between(name, prefix).has_value();
    });
  };
  const auto hwmons = std::ranges::count_if(list_folder(folder / "hwmon"), [&](const auto& name) {
    return read_trimmed(folder / "hwmon" / name / "name").value_or("").starts_with("i915_gt");
  });
  return static_cast<int>(std::max<std::ptrdiff_t>(
      {1, count(folder, "tile"), count(folder / "drm" / card / "gt", "gt"), hwmons}));
}

Gpu intel_gpu(const fs::path& folder, const std::string& card, bool has_meter) {
  const std::string address = pci_address_of(folder);
  const bool is_integrated = address == intel_integrated_address;
  return {.vendor = GpuVendor::intel,
          .device = has_meter ? card : "",
          .pci_address = address,
          .tiles = is_integrated ? 1 : count_tiles(folder, card),
          .is_integrated = is_integrated};
}

Discovery discover_intel_gpu(const SourceContext& context) {
  auto source = std::make_unique<IntelGpuSource>();
  Discovery discovery;
  std::vector<Gpu> gpus;
  std::size_t position = 0;
  // The tiles (i915_gtN) lie inside the device.
  for (const Hwmon& hwmon : find_hwmons(context, {"i915", "xe"})) {
    const std::string name = intel_card_name(hwmon, position++);
    const fs::path folder = hwmon.folder / "device";
    if (!may_render_on(context, folder)) continue;
    gpus.push_back(intel_gpu(folder, name, true));
    if (IntelCounter counter(hwmon); counter) {
      source->add_card(name, folder, std::move(counter));
    } else if (!discovery.denied) {
      discovery = failed_discovery("read", counter.path(),
                                   hwmon_remedy("intel-gpu", "i915|xe", "energy*_input"));
    }
  }
  // A GPU without a meter still takes a number in the job's mask.
  for (const DrmCard& card : find_drm_cards(context)) {
    if (card.vendor == intel_vendor && may_render_on(context, card.folder) &&
        std::ranges::count(gpus, card.name, &Gpu::device) == 0) {
      gpus.push_back(intel_gpu(card.folder, card.name, false));
    }
  }
  std::ranges::stable_sort(gpus, {}, &Gpu::pci_address);
  for (Gpu& gpu : gpus) source->add_gpu(std::move(gpu));

  return with_source(std::move(discovery), std::move(source),
                     no_hwmon(context, "i915 or xe GPU that this process may use"));
}

}  // namespace

extern const SourceType intel_gpu_source{
    .name = "intel-gpu",
    .description = "Intel GPU energy (i915, xe)",
    .discover = discover_intel_gpu,
    .reads_gpus = true,
};

}  // namespace jobwatt::measure
