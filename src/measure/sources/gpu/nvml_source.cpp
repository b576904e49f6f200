#include "measure/sources/gpu/nvml_source.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"

namespace jobwatt::measure {
namespace {

GpuSleep nvidia_sleep(const SourceContext& context, const std::string& address) {
  return GpuSleep(context.sysfs / "bus/pci/devices" / address);
}

}  // namespace

Discovery NvmlSource::discover(const SourceContext& context, const Contents& contents) {
  // The driver names a folder after each GPU's address, and NVML numbers them in that order.
  std::vector<std::string> addresses = list_folder(context.procfs / "driver/nvidia/gpus");
  std::ranges::sort(addresses);
  std::vector<bool> sleeps;
  sleeps.reserve(addresses.size());
  for (const std::string& address : addresses) {
    sleeps.push_back(nvidia_sleep(context, address).is_asleep());
  }

  Discovery discovery;
  auto source = std::make_unique<NvmlSource>(contents);
  if (sleeps.empty() || std::ranges::find(sleeps, false) != sleeps.end()) {
    source->library_ = NvmlLibrary::load(discovery);
    if (!source->library_) return discovery;
    // Where NVML hides some, its numbers are no guide to the addresses.
    if (const unsigned count = source->library_->count(); count != sleeps.size()) {
      sleeps.assign(count, false);
    }
  }
  for (unsigned index = 0; index < sleeps.size(); ++index) {
    if (sleeps[index]) {
      source->add_sleeping_card(context, index, addresses[index]);
    } else if (const auto gpu = source->library_->gpu(index)) {
      Card& card = source->add_card(context, gpu->identity);
      card.is_open = true;
      contents.add_fields(*source, *gpu);
      if (card.fields.empty()) {
        discovery.problem = fmt::format("{} ({}) supports none of these readings", card.device,
                                        gpu->identity.model);
      }
    }
  }
  if (source->cards_.empty()) return {.problem = "NVML shows no GPU that this process may use"};
  discovery.source = std::move(source);
  return discovery;
}

NvmlSource::Card& NvmlSource::add_card(const SourceContext& context, const Gpu& gpu) {
  contents_.add_device(*this, gpu);
  return cards_.emplace_back(
      Card{gpu.device, gpu.pci_address, nvidia_sleep(context, gpu.pci_address)});
}

void NvmlSource::add_sleeping_card(const SourceContext& context, unsigned index,
                                   const std::string& address) {
  const std::string name = fmt::format("nvidia{}", index);
  const fs::path node = context.devfs / name;
  if (is_present(node) && ::access(node.c_str(), R_OK | W_OK) != 0) return;
  const Gpu gpu{.vendor = GpuVendor::nvidia, .device = name, .pci_address = address};
  add_series_of(add_card(context, gpu), contents_.series_in_sleep(name));
}

void NvmlSource::add_series_of(Card& card, Series series) {
  series.zero_when_asleep = series.quantity == quantity::power && card.sleep.is_possible();
  card.sleep.add(add_series(series), series);
}

void NvmlSource::open_late(Card& card) {
  card.is_open = true;
  Discovery failure;
  if (!library_) library_ = NvmlLibrary::load(failure);
  if (!library_) throw Error(failure.problem);
  if (const auto handle = library_->handle_at(card.pci_address)) {
    contents_.add_fields(*this, {*handle, {.device = card.device}});
  }
}

bool NvmlSource::add_reader(const Series& series, Reader reader) {
  const auto is_refused = [&] {
    using enum nvml::Status;
    std::int64_t ignored = 0;
    const nvml::Status status = reader(ignored);
    return status == not_supported || status == no_permission || status == function_not_found;
  };
  // A GPU that others poll can say "not supported" by mistake.
  constexpr int attempts = 3;
  int refusals = 0;
  while (refusals < attempts && is_refused()) ++refusals;
  if (refusals == attempts) return false;

  Card& card = *std::ranges::find(cards_, series.device, &Card::device);
  const std::vector<Series>& known = catalog().series;
  const SeriesIndex index = std::ranges::find(known, series.name(), &Series::name) - known.begin();
  if (index == known.size()) add_series_of(card, series);
  card.fields.push_back({index, std::move(reader)});
  return true;
}

void NvmlSource::read(Sample& sample) {
  for (Card& card : cards_) {
    card.sleep.read(sample, [&] {
      if (!card.is_open) open_late(card);
      read_fields(card, sample);
    });
  }
}

void NvmlSource::read_fields(const Card& card, Sample& sample) const {
  for (const auto& [index, reader] : card.fields) {
    if (!sample.wants(index)) continue;
    const Series& series = catalog().series[index];
    std::int64_t value = 0;
    const nvml::Status status = reader(value);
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

}  // namespace jobwatt::measure
