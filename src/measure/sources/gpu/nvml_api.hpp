#pragma once

#include <array>

// The part of NVIDIA's management library that we use, so that building needs no CUDA.
// The tests' stand-in library checks every line of it against nvml.h.

namespace jobwatt::measure::nvml {

enum class Status : unsigned {
  success = 0,
  not_supported = 3,
  no_permission = 4,
  function_not_found = 13,
};

enum class Clock : unsigned { sm = 1, memory = 2 };
enum class Thermometer : unsigned { gpu = 0 };

struct Opaque;
using Handle = Opaque*;

inline constexpr unsigned text_size = 96;

struct Utilisation {
  unsigned gpu;
  unsigned memory;
};

struct Memory {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};

struct MemoryV2 {
  unsigned version = sizeof(MemoryV2) | 2U << 24;
  unsigned long long total = 0;
  unsigned long long reserved = 0;
  unsigned long long free = 0;
  unsigned long long used = 0;
};

struct Pci {
  std::array<char, 16> legacy_id;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> bus_id;
};

/// A function's name in the library, and its type.
template <class Signature>
struct Symbol {
  const char* name;
};

template <class... Parameters>
using Call = Symbol<Status(Parameters...)>;

inline constexpr Symbol<const char*(Status)> error_string{"nvmlErrorString"};
inline constexpr Call<> init{"nvmlInit_v2"};
inline constexpr Call<> shutdown{"nvmlShutdown"};
inline constexpr Call<unsigned*> count{"nvmlDeviceGetCount_v2"};
inline constexpr Call<unsigned, Handle*> handle{"nvmlDeviceGetHandleByIndex_v2"};
inline constexpr Call<const char*, Handle*> handle_at{"nvmlDeviceGetHandleByPciBusId_v2"};
inline constexpr Call<Handle, char*, unsigned> uuid{"nvmlDeviceGetUUID"};
inline constexpr Call<Handle, char*, unsigned> name{"nvmlDeviceGetName"};
inline constexpr Call<Handle, unsigned*> minor_number{"nvmlDeviceGetMinorNumber"};
inline constexpr Call<Handle, int*, int*> compute_capability{"nvmlDeviceGetCudaComputeCapability"};
inline constexpr Call<Handle, Pci*> pci{"nvmlDeviceGetPciInfo_v3"};
inline constexpr Call<Handle, unsigned*> mig_slots{"nvmlDeviceGetMaxMigDeviceCount"};
inline constexpr Call<Handle, unsigned, Handle*> mig_handle{"nvmlDeviceGetMigDeviceHandleByIndex"};
inline constexpr Call<Handle, unsigned long long*> energy{"nvmlDeviceGetTotalEnergyConsumption"};
inline constexpr Call<Handle, unsigned*> power{"nvmlDeviceGetPowerUsage"};
inline constexpr Call<Handle, Utilisation*> utilisation{"nvmlDeviceGetUtilizationRates"};
inline constexpr Call<Handle, Memory*> memory{"nvmlDeviceGetMemoryInfo"};
inline constexpr Call<Handle, MemoryV2*> memory_v2{"nvmlDeviceGetMemoryInfo_v2"};
inline constexpr Call<Handle, Clock, unsigned*> clock{"nvmlDeviceGetClockInfo"};
inline constexpr Call<Handle, Thermometer, unsigned*> temperature{"nvmlDeviceGetTemperature"};

}  // namespace jobwatt::measure::nvml
