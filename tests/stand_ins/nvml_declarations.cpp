// Checks, while compiling, that jobwatt's own declarations of NVML agree with NVIDIA's header.

#include <nvml.h>

#include <cstddef>
#include <string_view>
#include <type_traits>

#include "measure/sources/gpu/nvml_api.hpp"

// nvmlDeviceGetTemperature is deprecated, but its successor is missing from older drivers.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace jobwatt::measure::nvml {
namespace {

/// NVIDIA's type for each of ours.
// clang-format off
template <class Ours> struct Theirs { using Type = Ours; };
template <class Ours> struct Theirs<Ours*> { using Type = Theirs<Ours>::Type*; };
template <> struct Theirs<measure::nvml::Status> { using Type = nvmlReturn_t; };
template <> struct Theirs<measure::nvml::Clock> { using Type = nvmlClockType_t; };
template <> struct Theirs<measure::nvml::Thermometer> { using Type = nvmlTemperatureSensors_t; };
template <> struct Theirs<measure::nvml::Handle> { using Type = nvmlDevice_t; };
template <> struct Theirs<measure::nvml::Utilisation> { using Type = nvmlUtilization_t; };
template <> struct Theirs<measure::nvml::Memory> { using Type = nvmlMemory_t; };
template <> struct Theirs<measure::nvml::MemoryV2> { using Type = nvmlMemory_v2_t; };
template <> struct Theirs<measure::nvml::Pci> { using Type = nvmlPciInfo_t; };
// clang-format on

template <class Ours, class Type = Theirs<Ours>::Type>
constexpr bool same_size = sizeof(Ours) == sizeof(Type);

template <class Function, class Result, class... Parameters>
constexpr bool declares(measure::nvml::Symbol<Result(Parameters...)> symbol,
                        std::string_view their_name) {
  using Expected = Theirs<Result>::Type(typename Theirs<Parameters>::Type...);
  return symbol.name == their_name && std::is_same_v<Function, Expected>;
}

#define CHECK_FUNCTION(ours, theirs) static_assert(declares<decltype(theirs)>(ours, #theirs))
CHECK_FUNCTION(error_string, nvmlErrorString);
CHECK_FUNCTION(init, nvmlInit_v2);
CHECK_FUNCTION(shutdown, nvmlShutdown);
CHECK_FUNCTION(count, nvmlDeviceGetCount_v2);
CHECK_FUNCTION(handle, nvmlDeviceGetHandleByIndex_v2);
CHECK_FUNCTION(handle_at, nvmlDeviceGetHandleByPciBusId_v2);
CHECK_FUNCTION(compute_capability, nvmlDeviceGetCudaComputeCapability);
CHECK_FUNCTION(uuid, nvmlDeviceGetUUID);
CHECK_FUNCTION(name, nvmlDeviceGetName);
CHECK_FUNCTION(minor_number, nvmlDeviceGetMinorNumber);
CHECK_FUNCTION(pci, nvmlDeviceGetPciInfo_v3);
CHECK_FUNCTION(mig_slots, nvmlDeviceGetMaxMigDeviceCount);
CHECK_FUNCTION(mig_handle, nvmlDeviceGetMigDeviceHandleByIndex);
CHECK_FUNCTION(energy, nvmlDeviceGetTotalEnergyConsumption);
CHECK_FUNCTION(power, nvmlDeviceGetPowerUsage);
CHECK_FUNCTION(utilisation, nvmlDeviceGetUtilizationRates);
CHECK_FUNCTION(memory, nvmlDeviceGetMemoryInfo);
CHECK_FUNCTION(memory_v2, nvmlDeviceGetMemoryInfo_v2);
CHECK_FUNCTION(clock, nvmlDeviceGetClockInfo);
CHECK_FUNCTION(temperature, nvmlDeviceGetTemperature);

template <class Ours>
constexpr bool same_value(Ours ours, typename Theirs<Ours>::Type theirs) {
  return same_size<Ours> && static_cast<unsigned>(ours) == static_cast<unsigned>(theirs);
}

static_assert(same_value(measure::nvml::Status::success, NVML_SUCCESS));
static_assert(same_value(measure::nvml::Status::not_supported, NVML_ERROR_NOT_SUPPORTED));
static_assert(same_value(measure::nvml::Status::no_permission, NVML_ERROR_NO_PERMISSION));
static_assert(same_value(measure::nvml::Status::function_not_found, NVML_ERROR_FUNCTION_NOT_FOUND));
static_assert(same_value(measure::nvml::Clock::sm, NVML_CLOCK_SM));
static_assert(same_value(measure::nvml::Clock::memory, NVML_CLOCK_MEM));
static_assert(same_value(measure::nvml::Thermometer::gpu, NVML_TEMPERATURE_GPU));
static_assert(text_size >= NVML_DEVICE_UUID_V2_BUFFER_SIZE);
static_assert(text_size >= NVML_DEVICE_NAME_V2_BUFFER_SIZE);

static_assert(same_size<measure::nvml::Utilisation> && same_size<measure::nvml::Memory> &&
              same_size<measure::nvml::Pci>);
static_assert(offsetof(measure::nvml::Utilisation, gpu) == offsetof(nvmlUtilization_t, gpu));
static_assert(offsetof(measure::nvml::Memory, used) == offsetof(nvmlMemory_t, used));
static_assert(same_size<measure::nvml::MemoryV2> &&
              measure::nvml::MemoryV2().version == nvmlMemory_v2);
static_assert(offsetof(measure::nvml::MemoryV2, used) == offsetof(nvmlMemory_v2_t, used));
static_assert(offsetof(measure::nvml::Pci, domain) == offsetof(nvmlPciInfo_t, domain));
static_assert(offsetof(measure::nvml::Pci, bus) == offsetof(nvmlPciInfo_t, bus));
static_assert(offsetof(measure::nvml::Pci, device) == offsetof(nvmlPciInfo_t, device));

}  // namespace
}  // namespace jobwatt::measure::nvml
