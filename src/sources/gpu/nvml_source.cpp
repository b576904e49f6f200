#include "sources/gpu/nvml_source.hpp"

#include <fmt/format.h>

namespace jobwatt {

Discovery NvmlSource::discover(void (*describe)(NvmlSource&, const NvidiaGpu&)) {
  Discovery discovery;
  auto library = NvmlLibrary::load(discovery);
  if (!library) return discovery;
  const std::vector<NvidiaGpu> gpus = library->gpus();
  if (gpus.empty()) return {.problem = "NVML shows no GPU that this process may use"};

  auto source = std::make_unique<NvmlSource>(std::move(library));
  for (const NvidiaGpu& gpu : gpus) {
    const std::size_t before = source->readers_.size();
    describe(*source, gpu);
    if (source->readers_.size() == before) {
      discovery.problem = fmt::format("{} ({}) supports none of these readings",
                                      gpu.identity.device, gpu.identity.model);
    }
  }
  discovery.source = std::move(source);
  return discovery;
}

void NvmlSource::add_reader(Series series, Reader reader) {
  const auto is_refused = [&] {
    using enum nvml::Status;
    std::int64_t ignored = 0;
    const nvml::Status status = reader(ignored);
    return status == not_supported || status == no_permission || status == function_not_found;
  };
  // A GPU that others poll can say "not supported" by mistake.
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (is_refused()) continue;
    add_series(std::move(series));
    readers_.push_back(std::move(reader));
    return;
  }
}

void NvmlSource::read(Sample& sample) {
  for (SeriesIndex index = 0; index < readers_.size(); ++index) {
    if (!sample.wants(index)) continue;
    const Series& series = catalog().series[index];
    std::int64_t value = 0;
    const nvml::Status status = readers_[index](value);
    // Polled fast, the driver can answer 0, which would pass for a reset or for a GPU that is off.
    const bool blank = value == 0 && (series.is_counter || series.quantity == quantity::power);
    if (status == nvml::Status::success && !blank) {
      sample.set(index, value);
    } else {
      sample.fail(fmt::format(
          "cannot read the {} of {}: {}", series.quantity, series.device,
          status == nvml::Status::success ? "NVML answered 0" : library_->explain(status)));
    }
  }
}

}  // namespace jobwatt
