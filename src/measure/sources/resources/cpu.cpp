#include <array>

#include "base/text.hpp"
#include "measure/sources/resources/host_source.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

/// Guests are already part of user and nice. Stolen time was another machine's work.
std::optional<std::int64_t> busy_ticks(std::string_view stat) {
  std::string_view line = take_line(stat);
  if (take_word(line) != "cpu") return std::nullopt;
  std::uint64_t busy = 0;
  // user, nice, system, idle, iowait, irq, softirq
  for (const bool is_busy : {true, true, true, false, false, true, true}) {
    const auto ticks = parse_integer<std::uint64_t>(take_word(line));
    if (!ticks) return std::nullopt;
    if (is_busy) busy += *ticks;
  }
  return static_cast<std::int64_t>(busy);
}

class CpuSource final : public HostSource {
 public:
  explicit CpuSource(const SourceContext& context) : HostSource(context.procfs / "stat") {
    add_series(tick_series(device_name::host));
  }

  void read(Sample& sample) override {
    std::array<char, 256> buffer;
    const auto text = file().head(buffer);
    if (const auto ticks = busy_ticks(text.value_or(""))) {
      sample.set(0, *ticks);
    } else {
      file().report(sample, text, "the ticks of all CPUs");
    }
  }
};

Discovery discover_cpu(const SourceContext& context) {
  return HostSource::try_out(std::make_unique<CpuSource>(context));
}

}  // namespace

extern const SourceType cpu_source{
    .name = "cpu",
    .description = "CPU time of the node",
    .discover = discover_cpu,
    .pace = Pace::resource,
    .can_block = false,
};

}  // namespace jobwatt::measure
