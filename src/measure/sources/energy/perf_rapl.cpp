#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "measure/sources/common/file_source.hpp"
#include "measure/sources/common/perf_event.hpp"
#include "measure/sources/energy/rapl.hpp"
#include "measure/sources/host_facts.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

struct RaplEvent {
  std::string_view name;
  std::string_view domain;
};

constexpr std::array<RaplEvent, 5> rapl_events{{{"energy-pkg", "package"},
                                                {"energy-cores", "core"},
                                                {"energy-gpu", "uncore"},
                                                {"energy-ram", "dram"},
                                                {"energy-psys", "psys"}}};

/// The CPU through which a package or a die is read.
struct LeadCpu {
  int cpu = 0;
  std::int64_t package = 0;
  std::string place;
};

std::vector<LeadCpu> lead_cpus(const SourceContext& context, const fs::path& pmu) {
  std::vector<LeadCpu> leads;
  for (const int cpu : parse_cpu_list(read_trimmed(pmu / "cpumask").value_or(""))) {
    const auto package = read_integer(
        context.sysfs / fmt::format("devices/system/cpu/cpu{}/topology/physical_package_id", cpu));
    leads.push_back({cpu, package.value_or(std::ssize(leads))});
  }
  for (auto lead = leads.begin(); lead != leads.end(); ++lead) {
    lead->place = std::to_string(lead->package);
    // AMD's dies share a counter, so they share a name and only the first is opened.
    if (std::ranges::count(leads, lead->package, &LeadCpu::package) > 1 && !has_amd_cpu(context)) {
      lead->place += fmt::format(
          "-die-{}", std::ranges::count(leads.begin(), lead, lead->package, &LeadCpu::package));
    }
  }
  return leads;
}

/// From "event=0x02".
std::optional<std::uint64_t> event_config(const fs::path& file) {
  constexpr std::string_view key = "event=0x";
  const std::string text = read_trimmed(file).value_or("");
  if (!text.starts_with(key)) return std::nullopt;
  return parse_integer<std::uint64_t>(text.substr(key.size()), 16);
}

class PerfRaplSource final : public Source {
 public:
  /// False, with errno, if the event cannot be opened.
  bool add_event(const RaplDomain& domain, const perf_event_attr& event, int cpu, double scale) {
    if (std::ranges::count(catalog().devices, domain.device) > 0) return true;
    Descriptor counter = open_perf_event(event, -1, cpu);
    if (!counter) return false;
    counters_.push_back(std::move(counter));
    add_device(domain.device);
    add_series(energy_series(domain.device.name, {scale, rapl_update_period, domain.most_watts}));
    return true;
  }

  void read(Sample& sample) override {
    for (SeriesIndex series = 0; series < counters_.size(); ++series) {
      if (!sample.wants(series)) continue;
      std::uint64_t count = 0;
      const ssize_t size = ::read(counters_[series].get(), &count, sizeof count);
      if (size == sizeof count) {
        sample.set(series, static_cast<std::int64_t>(count % count_range));
      } else {
        sample.fail(fmt::format("cannot read the perf event of {}: {}",
                                catalog().series[series].device,
                                errno_text(size < 0 ? errno : ENODATA)));
      }
    }
  }

 private:
  /// A reading is signed, and a count starts at 0: at 400 W it steps back once in 62 days.
  static constexpr std::uint64_t count_range = std::uint64_t{1} << 63;

  std::vector<Descriptor> counters_;
};

Discovery discover_perf_rapl(const SourceContext& context) {
  const fs::path pmu = context.sysfs / "bus/event_source/devices/power";
  const auto type = read_integer(pmu / "type");
  if (!type) return {.problem = "no power PMU at " + pmu.native()};

  Discovery discovery;
  auto source = std::make_unique<PerfRaplSource>();
  for (const LeadCpu& lead : lead_cpus(context, pmu)) {
    for (const auto& [name, domain] : rapl_events) {
      const fs::path file = pmu / "events" / name;
      const auto config = event_config(file);
      if (!config) continue;
      const double scale =
          parse_real(read_trimmed(file.native() + ".scale").value_or("")).value_or(0x1p-32);
      const perf_event_attr event{.type = static_cast<std::uint32_t>(*type), .config = *config};
      const std::string place = domain == "psys" ? "" : lead.place;
      if (!source->add_event(rapl_domain(domain, place, 45), event, lead.cpu, scale)) {
        discovery = failed_perf_discovery(context, name, 0);
      }
    }
  }
  return with_source(std::move(discovery), std::move(source), "no energy event in " + pmu.native());
}

}  // namespace

extern const SourceType perf_rapl_source{
    .name = "perf-rapl",
    .description = "CPU and DRAM energy (RAPL perf events)",
    .discover = discover_perf_rapl,
    .can_block = false,
    .is_published = true,
};

}  // namespace jobwatt::measure
