#include "base/counter_selection.hpp"
#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/text.hpp"
#include "fuzz/target.hpp"
#include "markers/control/command.hpp"
#include "measure/sources/gpu_selection.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::fuzz {

/// The first line selects counters, and each further one, as NAME=VALUE, selects GPUs. Those
/// lines are also the job's command.
void selectors(std::string_view input) {
  const std::vector<std::string> chosen = parse_counter_selectors(take_line(input));
  require(parse_counter_selectors(join(chosen, ";")) == chosen, "selectors keep their spelling");
  for (const std::string& each : chosen) require(selects_counter(each, each), "one selects itself");

  const std::vector<measure::Gpu> gpus{
      {measure::GpuVendor::nvidia, "nvidia0", "GPU-00aa", "0000:17:00.0", "A", {"MIG-11bb"}},
      {measure::GpuVendor::nvidia, "nvidia1", "GPU-00ab", "0000:03:00.0", "B"},
      {measure::GpuVendor::amd, "card0", "GPU-0000000000000abc", "0000:c1:00.0"},
      {measure::GpuVendor::amd, "card0", "", "0000:c6:00.0"},
      {.vendor = measure::GpuVendor::intel, .pci_address = "0000:00:02.0", .is_integrated = true},
      {.vendor = measure::GpuVendor::intel,
       .device = "card2",
       .pci_address = "0000:29:00.0",
       .tiles = 2}};
  std::string block(input);
  std::ranges::replace(block, '\n', '\0');
  const measure::GpuSelection selection = select_gpus(
      gpus,
      measure::job_gpu_variables({}, Environment::parse(block), {"sh", "-c", std::string(input)}));
  for (const std::string& device : selection.devices) {
    require(std::ranges::count(gpus, device, &measure::Gpu::device) > 0, "a chosen GPU exists");
    require(std::ranges::count(selection.devices, device) == 1, "a GPU is chosen once");
  }
}

void host_list(std::string_view input) {
  const std::vector<std::string> hosts = expand_host_list(input);
  if (hosts.empty()) throw Error("it is malformed");
  require(hosts.size() <= 1'000'000, "the hosts are within their limit");
}

void order(std::string_view input) {
  const std::string spelled = markers::parse_command(input).text();
  try {
    require(markers::parse_command(spelled).text() == spelled, "an order keeps its meaning");
  } catch (const Error&) {
    require(false, "an order's own spelling is understood");
  }
}

}  // namespace jobwatt::fuzz
