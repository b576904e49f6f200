#include <array>

#include "measure/sources/resources/host_source.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

class MemorySource final : public HostSource {
 public:
  explicit MemorySource(const SourceContext& context) : HostSource(context.procfs / "meminfo") {
    add_series(gauge_series(device_name::host, quantity::memory, "B", {.scale = 1024}));
  }

  void read(Sample& sample) override {
    std::array<char, 256> buffer;
    const auto text = file().head(buffer);
    const auto total = keyed_number(text.value_or(""), "MemTotal:");
    const auto available = keyed_number(text.value_or(""), "MemAvailable:");
    if (available >= 0 && total >= available) {
      sample.set(0, *total - *available);
    } else {
      file().report(sample, text, "MemTotal and MemAvailable");
    }
  }
};

Discovery discover_memory(const SourceContext& context) {
  return HostSource::try_out(std::make_unique<MemorySource>(context));
}

}  // namespace

extern const SourceType memory_source{
    .name = "memory",
    .description = "Memory in use on the node",
    .discover = discover_memory,
    .pace = Pace::resource,
    .can_block = false,
};

}  // namespace jobwatt::measure
