#include "measure/sources/gpu_selection.hpp"

#include <algorithm>
#include <cctype>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "base/text.hpp"
#include "measure/sources/allocation.hpp"

namespace jobwatt::measure {
namespace {

constexpr std::string_view cuda_devices = "CUDA_VISIBLE_DEVICES";
constexpr std::string_view cuda_order = "CUDA_DEVICE_ORDER";
constexpr std::string_view rocr_devices = "ROCR_VISIBLE_DEVICES";
constexpr std::string_view hip_devices = "HIP_VISIBLE_DEVICES";
constexpr std::string_view opencl_devices = "GPU_DEVICE_ORDINAL";
constexpr std::string_view level_zero_devices = "ZE_AFFINITY_MASK";
constexpr std::string_view level_zero_hierarchy = "ZE_FLAT_DEVICE_HIERARCHY";
constexpr std::string_view level_zero_order = "ZE_ENABLE_PCI_ID_DEVICE_ORDER";

// No real variable has a blank in its name.
constexpr std::string_view no_gpu_allocated = "no GPU allocated";
constexpr std::string_view set_by_command = "command sets ";

bool continues_name(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '{';
}

/// `rest` follows a variable's name.
std::optional<std::string_view> assigned_value(std::string_view rest) {
  const bool is_python = rest.starts_with("']") || rest.starts_with("\"]");
  if (is_python) rest = trim(rest.substr(2));
  if (!rest.starts_with('=') || rest.starts_with("==")) return std::nullopt;
  rest = is_python ? trim(rest.substr(1)) : rest.substr(1);
  if (rest.starts_with('"') || rest.starts_with('\'')) rest.remove_prefix(1);
  return rest.substr(0, rest.find_first_of(" \t\n;&|\"'"));
}

std::optional<std::string_view> value_in_word(std::string_view word, std::string_view variable) {
  for (auto at = word.find(variable); at != std::string_view::npos;
       at = word.find(variable, at + 1)) {
    if (at > 0 && continues_name(word[at - 1])) continue;
    const auto value = assigned_value(word.substr(at + variable.size()));
    // "X=$X" only shows the variable or hands it on.
    if (value && !contains(*value, variable)) return value;
  }
  return std::nullopt;
}

/// The value that a command line gives a variable, as it is written there: after env, in a line of
/// shell or Python, or in a launcher's option. It is a guess, and good only for a hint.
std::optional<std::string> value_set_by(const std::vector<std::string>& command,
                                        std::string_view variable) {
  for (std::size_t i = 0; i < command.size(); ++i) {
    const bool is_hydra_option = command[i] == "-env" || command[i] == "-genv";
    if (is_hydra_option && i + 2 < command.size() && command[i + 1] == variable) {
      return command[i + 2];
    }
    if (const auto value = value_in_word(command[i], variable)) return std::string(*value);
  }
  return std::nullopt;
}

using GpuList = std::vector<const Gpu*>;

bool has_id_prefix(const Gpu& gpu, std::string_view entry) {
  const auto matches = [&](const std::string& id) {
    return lower_case(id).starts_with(lower_case(entry));
  };
  // The old form of a MIG id is MIG-<the GPU's UUID>/<GPU instance>/<compute instance>.
  if (entry.starts_with("MIG-") && contains(entry, "/")) {
    entry = entry.substr(4, entry.find('/') - 4);
    return !entry.empty() && (matches(gpu.uuid) || gpu.uuid == "GPU-" + std::string(entry));
  }
  // An NVIDIA GPU that sleeps cannot be asked for its id.
  if (gpu.vendor == GpuVendor::nvidia && gpu.uuid.empty()) return true;
  return matches(gpu.uuid) || std::ranges::any_of(gpu.instance_uuids, matches);
}

/// The GPU that one entry of a list names, or null.
const Gpu* named_gpu(const GpuList& gpus, std::string_view entry) {
  if (const auto index = parse_integer<std::size_t>(entry)) {
    return *index < gpus.size() ? gpus[*index] : nullptr;
  }
  if (!entry.starts_with("GPU-") && !entry.starts_with("MIG-")) return nullptr;
  const Gpu* found = nullptr;
  for (const Gpu* gpu : gpus) {
    if (!has_id_prefix(*gpu, entry)) continue;
    if (found && gpu->uuid.empty() && gpu->instance_uuids.empty()) continue;
    const bool was_guess = found != nullptr && found->uuid.empty() && found->instance_uuids.empty();
    if (found && !was_guess && found->device != gpu->device) return nullptr;
    found = gpu;
  }
  return found;
}

/// The card of an entry of Level Zero's mask, or null. Among cards, "1.0" is a tile of card 1.
const Gpu* masked_card(const GpuList& numbered, std::string_view entry, bool by_card) {
  const std::vector<std::string_view> parts = split(entry, '.');
  const auto index = parts.empty() ? std::nullopt : parse_integer<std::size_t>(parts[0]);
  if (!index || *index >= numbered.size()) return nullptr;
  const Gpu* card = numbered[*index];
  if (parts.size() == 1) return card;
  const auto tile = parse_integer<int>(parts[1]);
  return by_card && tile >= 0 && tile < card->tiles ? card : nullptr;
}

bool means_none(std::string_view entry) {
  return entry.empty() || entry == "-1" || entry == "NoDevFiles";
}

class GpuChooser {
 public:
  GpuChooser(const std::vector<Gpu>& gpus, const Environment& variables)
      : gpus_(gpus), variables_(variables) {}

  GpuSelection choose() && {
    take(choose_nvidia(), {cuda_devices});
    take(choose_amd(), {rocr_devices, hip_devices, cuda_devices, opencl_devices});
    take(choose_intel(), {level_zero_devices});
    return std::move(selection_);
  }

 private:
  /// `choosers` are the variables that govern these GPUs, the usual one first.
  void take(const GpuList& chosen, std::initializer_list<std::string_view> choosers) {
    std::vector<std::string> devices;
    for (const Gpu* gpu : chosen) {
      if (gpu->device.empty() || std::ranges::count(devices, gpu->device) > 0) continue;
      devices.push_back(gpu->device);
    }
    if (devices.empty()) return;
    const std::string counted = count_of(devices.size(), "GPU");
    const auto is_set = [&](std::string_view name) { return variables_.has(name); };
    if (variables_.has(no_gpu_allocated) && std::ranges::none_of(choosers, is_set)) {
      selection_.warnings.push_back(fmt::format(
          "Slurm gave this job no GPU here, so its figures leave out {} that it can see; if it "
          "uses any, ask Slurm for them or set {} before jobwatt",
          counted, *choosers.begin()));
      return;
    }
    for (const std::string_view name : choosers) {
      const auto value = variables_.find(fmt::format("{}{}", set_by_command, name));
      if (!value || (value == "0" && devices.size() == 1)) continue;
      selection_.warnings.push_back(fmt::format(
          "the job's command sets {0} itself, which jobwatt does not follow, so it counts {1}; to "
          "count only the job's, set it before jobwatt: {0}={2} jobwatt run ...",
          name, counted, printable(*value)));
    }
    selection_.devices.insert(selection_.devices.end(), devices.begin(), devices.end());
  }

  GpuList all_of(GpuVendor vendor) const {
    GpuList list;
    for (const Gpu& gpu : gpus_) {
      if (gpu.vendor == vendor) list.push_back(&gpu);
    }
    return list;
  }

  /// As in the vendors' runtimes, the list ends at the first entry that names no GPU.
  GpuList filter(const GpuList& gpus, std::string_view variable, bool quiet = false) {
    const auto list = variables_.find(variable);
    if (!list || gpus.empty()) return gpus;
    GpuList chosen;
    for (const std::string_view item : split(*list, ',')) {
      const std::string_view entry = trim(item);
      if (const Gpu* gpu = named_gpu(gpus, entry)) {
        chosen.push_back(gpu);
        continue;
      }
      if (!means_none(entry) && !quiet) {
        selection_.warnings.push_back(fmt::format(
            "{}={}: \"{}\" does not name one of the {} here, so the list ends before it", variable,
            printable(*list), printable(entry), count_of(gpus.size(), "GPU")));
      }
      break;
    }
    return chosen;
  }

  GpuList choose_nvidia() {
    const GpuList gpus = all_of(GpuVendor::nvidia);
    GpuList chosen = filter(gpus, cuda_devices);
    if (chosen.empty() || chosen.size() >= gpus.size()) return chosen;
    const std::string list = variables_.text(cuda_devices);
    const bool by_index = std::ranges::any_of(
        split(list, ','), [](std::string_view entry) { return parse_integer(entry) >= 0; });
    const bool mixed =
        std::ranges::any_of(gpus, [&](const Gpu* gpu) { return gpu->model != gpus[0]->model; });
    if (by_index && mixed && variables_.text(cuda_order) != "PCI_BUS_ID") {
      selection_.warnings.push_back(
          fmt::format("{}={} picks among different models, which CUDA may number otherwise than "
                      "jobwatt; set {}=PCI_BUS_ID or use UUIDs",
                      cuda_devices, printable(list), cuda_order));
    }
    return chosen;
  }

  /// HIP and OpenCL choose among the GPUs that the runtime below them shows.
  GpuList choose_amd() {
    GpuList gpus = filter(all_of(GpuVendor::amd), rocr_devices);
    for (const std::string_view variable : {hip_devices, cuda_devices, opencl_devices}) {
      if (!variables_.has(variable)) continue;
      // Slurm writes one list into all of them, and means it once.
      if (variables_.find(variable) == variables_.find(rocr_devices)) break;
      const bool meant_for_nvidia = variable == cuda_devices && !all_of(GpuVendor::nvidia).empty();
      if (meant_for_nvidia && variables_.has(rocr_devices)) continue;
      return filter(gpus, variable, meant_for_nvidia);
    }
    return gpus;
  }

  /// Whether a number in Level Zero's mask is a card, and not a tile.
  bool numbers_cards(const GpuList& cards, std::string_view mask) {
    const std::string hierarchy = variables_.text(level_zero_hierarchy);
    if (hierarchy == "COMPOSITE") return true;
    if (hierarchy == "FLAT" || hierarchy == "COMBINED") return false;
    if (std::ranges::all_of(cards, [](const Gpu* card) { return card->tiles == 1; })) return true;
    if (!contains(mask, ".")) return false;
    // Such a mask works by default only with the runtimes from before FLAT.
    selection_.warnings.push_back(fmt::format(
        "{}={} is taken for cards and their tiles, but recent runtimes ignore such entries unless "
        "{}=COMPOSITE is set",
        level_zero_devices, printable(mask), level_zero_hierarchy));
    return true;
  }

  /// Level Zero skips an entry that names nothing, and takes an empty mask for no mask.
  GpuList choose_intel() {
    GpuList cards = all_of(GpuVendor::intel);
    const std::string mask = variables_.text(level_zero_devices);
    if (cards.empty() || mask.empty() || mask == "default") return cards;
    if (variables_.integer(level_zero_order).value_or(0) == 0) {
      std::ranges::stable_sort(cards, {}, &Gpu::is_integrated);
    }
    const bool by_card = numbers_cards(cards, mask);
    GpuList numbered;
    for (const Gpu* card : cards) numbered.insert(numbered.end(), by_card ? 1 : card->tiles, card);

    GpuList chosen;
    for (const std::string_view entry : split(mask, ',')) {
      if (const Gpu* card = masked_card(numbered, entry, by_card)) {
        chosen.push_back(card);
      } else if (!means_none(trim(entry))) {
        selection_.warnings.push_back(
            fmt::format(R"({}={}: "{}" does not name one of the {} here, so it is skipped)",
                        level_zero_devices, printable(mask), printable(entry),
                        count_of(numbered.size(), by_card ? "GPU" : "tile")));
      }
    }
    return chosen;
  }

  const std::vector<Gpu>& gpus_;
  const Environment& variables_;
  GpuSelection selection_;
};

}  // namespace

Environment gpu_variables(const Environment& environment) {
  Environment chosen;
  for (const std::string_view name :
       {cuda_devices, cuda_order, rocr_devices, hip_devices, opencl_devices, level_zero_devices,
        level_zero_hierarchy, level_zero_order}) {
    if (const auto value = environment.find(name)) chosen.variables.emplace(name, *value);
  }
  return chosen;
}

Environment job_gpu_variables(const SourceContext& context, const Environment& environment,
                              const std::vector<std::string>& command) {
  Environment chosen = gpu_variables(environment);
  if (is_allocated_no_gpu(context, environment)) chosen.variables.emplace(no_gpu_allocated, "");
  for (const std::string_view name :
       {cuda_devices, rocr_devices, hip_devices, opencl_devices, level_zero_devices}) {
    const auto value = value_set_by(command, name);
    if (value && value != environment.find(name)) {
      chosen.variables.emplace(fmt::format("{}{}", set_by_command, name), *value);
    }
  }
  return chosen;
}

GpuSelection select_gpus(const std::vector<Gpu>& gpus, const Environment& variables) {
  return GpuChooser(gpus, variables).choose();
}

}  // namespace jobwatt::measure
