#include "measure/sources/host_facts.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "base/saturating.hpp"
#include "base/text.hpp"
#include "measure/sources/common/sensor_file.hpp"
#include "measure/sources/gpu/amd_cards.hpp"

namespace jobwatt::measure {
namespace {

/// The kernel makes this file CPU by CPU, slowly, so only the start of the first is read.
std::string cpuinfo_head(const SourceContext& context) {
  return read_file(context.procfs / "cpuinfo", 2048).value_or("");
}

std::string cpuinfo_field(std::string_view text, std::string_view key) {
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const auto colon = line.find(':');
    if (colon != std::string_view::npos && trim(line.substr(0, colon)) == key) {
      return printable(trim(line.substr(colon + 1)));
    }
  }
  return "";
}

/// Arm CPUs give numbers in place of a name.
std::string arm_model(const std::string& maker, const std::string& part) {
  constexpr std::array<std::array<std::string_view, 3>, 8> known{{
      {"0x41", "0xd0c", "Arm Neoverse N1"},
      {"0x41", "0xd49", "Arm Neoverse N2"},
      {"0x41", "0xd40", "Arm Neoverse V1"},
      {"0x41", "0xd4f", "Arm Neoverse V2"},
      {"0x43", "0x0af", "Marvell ThunderX2"},
      {"0x46", "0x001", "Fujitsu A64FX"},
      {"0x48", "0xd01", "HiSilicon Kunpeng 920"},
      {"0xc0", "0xac3", "AmpereOne"},
  }};
  for (const auto& [known_maker, known_part, name] : known) {
    if (maker == known_maker && part == known_part) return std::string(name);
  }
  return fmt::format("Arm CPU {} of implementer {}", part, maker);
}

std::string cpu_model(std::string_view head) {
  if (const std::string part = cpuinfo_field(head, "CPU part"); !part.empty()) {
    return arm_model(cpuinfo_field(head, "CPU implementer"), part);
  }
  for (const std::string_view key : {"model name", "cpu", "uarch"}) {  // x86, POWER, RISC-V
    if (std::string model = cpuinfo_field(head, key); !model.empty()) return model;
  }
  return "";
}

/// Reads one file for each socket, not one for each CPU: it lists the CPUs that need no asking.
/// 0 if /sys does not say.
int count_sockets(const SourceContext& context, std::set<int> cpus) {
  int sockets = 0;
  while (!cpus.empty()) {
    const int cpu = cpus.extract(cpus.begin()).value();
    const auto siblings = read_trimmed(
        context.sysfs / fmt::format("devices/system/cpu/cpu{}/topology/core_siblings_list", cpu));
    if (!siblings) return sockets;
    for (const int sibling : parse_cpu_list(*siblings)) cpus.erase(sibling);
    ++sockets;
  }
  return sockets;
}

int count_cores(const SourceContext& context, std::string_view cpuinfo, int cpus) {
  const auto number = [&](std::string_view key) {
    return parse_integer<int>(cpuinfo_field(cpuinfo, key)).value_or(0);
  };
  if (number("cpu cores") > 0 && number("siblings") >= number("cpu cores")) {
    return std::max(
        1, static_cast<int>(std::int64_t{cpus} * number("cpu cores") / number("siblings")));
  }
  const auto siblings =
      read_trimmed(context.sysfs / "devices/system/cpu/cpu0/topology/thread_siblings_list");
  return cpus / std::max(1, static_cast<int>(parse_cpu_list(siblings.value_or("")).size()));
}

/// The sum of one of their files in microwatts; nothing unless every package has it.
std::optional<double> watts_of_packages(const SourceContext& context, const char* file) {
  const fs::path root = context.sysfs / "class/powercap";
  std::optional<double> sum;
  for (const std::string& zone : list_folder(root)) {
    if (!number_between(zone, "intel-rapl:") ||
        !read_trimmed(root / zone / "name").value_or("").starts_with("package"))
      continue;
    const std::optional<std::int64_t> microwatts = read_integer(root / zone / file);
    if (!microwatts) return std::nullopt;
    sum = sum.value_or(0) + static_cast<double>(*microwatts) / 1e6;
  }
  return sum;
}

/// An MI250X counts once, as it has one meter. Graphics inside a desktop CPU do not count.
int count_gpus(const SourceContext& context) {
  std::size_t count = list_folder(context.procfs / "driver/nvidia/gpus").size();
  for (const DrmCard& card : find_drm_cards(context)) {
    if (card.vendor == intel_vendor && card.pci_address != intel_integrated_address) ++count;
  }
  for (const AmdCard& card : find_amd_cards(context)) {
    if (card.meter.name == card.drm.name && card.metrics.format <= 1) ++count;
  }
  return static_cast<int>(count);
}

}  // namespace

std::set<int> online_cpus(const SourceContext& context) {
  const std::string stat = read_file(context.procfs / "stat").value_or("");
  std::set<int> cpus;
  for (std::string_view rest = stat; rest.starts_with("cpu");) {
    std::string_view line = take_line(rest);
    if (const auto cpu = number_between(take_word(line), "cpu")) cpus.insert(*cpu);
  }
  return cpus;
}

HostFacts read_host_facts(const SourceContext& context) {
  const std::set<int> cpus = online_cpus(context);
  const std::string meminfo = read_file(context.procfs / "meminfo", 256).value_or("");
  utsname system{};
  uname(&system);
  const std::string cpuinfo = cpuinfo_head(context);
  const int threads = static_cast<int>(cpus.size());
  const int siblings =
      std::clamp(parse_integer<int>(cpuinfo_field(cpuinfo, "siblings")).value_or(0), 0, 1 << 16);
  int sockets = count_sockets(context, cpus);
  if (sockets == 0 && threads > 0) sockets = siblings > 0 ? std::max(1, threads / siblings) : 1;
  return {.cpu_model = cpu_model(cpuinfo),
          .kernel = fmt::format("{} {}", std::data(system.sysname), std::data(system.release)),
          .boot_id = read_trimmed("/proc/sys/kernel/random/boot_id").value_or(""),
          .cpus = threads,
          .sockets = sockets,
          .cores = count_cores(context, cpuinfo, threads),
          .is_virtual = contains(cpuinfo_field(cpuinfo, "flags"), " hypervisor"),
          .threads_of_socket = siblings,
          .rated_watts = watts_of_packages(context, "constraint_0_max_power_uw"),
          .limit_watts = watts_of_packages(context, "constraint_0_power_limit_uw"),
          .memory_bytes = saturating_count(
              static_cast<double>(keyed_number(meminfo, "MemTotal:").value_or(0)) * 1024),
          .gpus_installed = count_gpus(context)};
}

bool has_amd_cpu(const SourceContext& context) {
  const std::string vendor = cpuinfo_field(cpuinfo_head(context), "vendor_id");
  return vendor == "AuthenticAMD" || vendor == "HygonGenuine";
}

}  // namespace jobwatt::measure
