#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "base/clock.hpp"

namespace jobwatt::recording {

/// More than any node draws, and so any device in one.
inline constexpr double most_node_watts = 50'000;

/// What a device is. For an energy meter this decides whether and how it enters a total.
enum class DeviceKind {
  other,     ///< Shown, never counted: an unknown meter, or no meter at all.
  node,      ///< The whole node. One source's node meters are added (two power supplies).
  module,    ///< A CPU and a GPU behind one meter: a Grace module, an AMD APU.
  cpu,       ///< A socket or die.
  dram,      ///< Main memory.
  gpu,       ///< One physical GPU. It counts only if the job may use it.
  gpu_slot,  ///< An accelerator that cannot be matched to a GPU of the job (Cray's accelN).
  part,      ///< Lies inside the device named by `within` (core, uncore). Never counted.
  platform,  ///< Contains the CPU and an unknown part of the board (psys). Never counted.
};

std::string_view to_string(DeviceKind kind);

/// Hardware, or the job, as one source sees it. Source and name identify it on a node.
struct Device {
  std::string source;
  std::string name;  ///< The same for every process on the node: "package-0", "nvidia2".
  DeviceKind kind = DeviceKind::other;
  std::string model;
  std::string within;            ///< The device of the same source that contains this one, if any.
  bool includes_dram = false;    ///< Of a cpu or module: its meter takes in main memory.
  std::string includes_gpus_of;  ///< Of a module: the source whose GPUs its meter takes in.
  /// Where sources see the same kind of hardware, the valid one with the highest is counted.
  /// Of a node: battery 5, Prometheus 8, ACPI 10, Jetson 15, IPMI 20, log 25, command 30, Cray 40.
  /// Those of a CPU go up to 50 for RAPL.
  int preference = 0;

  bool operator==(const Device&) const = default;
};

/// The quantities that analysis gives a meaning, with their units. Any other is only summarised.
namespace quantity {
inline constexpr std::string_view energy = "energy";  ///< J, counter
inline constexpr std::string_view power = "power";    ///< W, gauge
/// When it changes, the counters read with it have restarted and that interval is void.
inline constexpr std::string_view epoch = "epoch";
inline constexpr std::string_view cpu_time = "cpu-time";          ///< s of busy CPUs, counter
inline constexpr std::string_view memory = "memory";              ///< B in use, gauge
inline constexpr std::string_view read = "read";                  ///< B, counter
inline constexpr std::string_view written = "written";            ///< B, counter
inline constexpr std::string_view received = "received";          ///< B, counter
inline constexpr std::string_view sent = "sent";                  ///< B, counter
inline constexpr std::string_view utilisation = "utilisation";    ///< %, gauge
inline constexpr std::string_view frequency = "frequency";        ///< Hz, gauge
inline constexpr std::string_view temperature = "temperature";    ///< degC, gauge
inline constexpr std::string_view cycles = "cycles";              ///< counter
inline constexpr std::string_view instructions = "instructions";  ///< counter
/// How many a job has, gauge. Only a sampler that finds the tasks of all steps records it.
inline constexpr std::string_view processes = "processes";
/// The job's threads that are ready to run, beyond the CPUs that they may use. Gauge.
inline constexpr std::string_view queued_threads = "queued-threads";
/// Those in uninterruptible sleep, which is nearly always a wait for storage. Gauge.
inline constexpr std::string_view blocked_threads = "blocked-threads";
}  // namespace quantity

/// The devices that analysis looks for by name.
namespace device_name {
inline constexpr std::string_view host = "host";  ///< Resources of the whole node.
inline constexpr std::string_view job = "job";    ///< Resources of the job's processes on it.
}  // namespace device_name

/// One quantity of one device over time. Readings are raw integers; times `scale` gives `unit`.
struct Series {
  std::string source;
  std::string device;
  std::string quantity;
  std::string unit;
  double scale = 1;
  bool is_counter = false;
  /// What a counter loses when it wraps, in raw units. With 0, a step back is a reset.
  std::int64_t range = 0;
  /// More than this is impossible, in `unit` for a gauge and per second for a counter. 0: no limit.
  double limit = 0;
  Nanos update_period{};  ///< How often the hardware refreshes it.
  Nanos period{};         ///< How often it is read; the sampler fills this in.
  Nanos window{};         ///< The time over which a gauge is a sliding mean. 0: none, or unknown.
  /// Of a GPU's power: exactly 0 W means that it sleeps, and its counter then has no readings.
  bool zero_when_asleep = false;

  /// "powercap/package-0/energy".
  std::string name() const { return source + '/' + device + '/' + quantity; }
  bool operator==(const Series&) const = default;
};

/// Numbers a series within one recording.
enum class SeriesId : std::uint32_t {};

/// Stands in a reading's place when the read failed.
inline constexpr std::int64_t no_reading = std::numeric_limits<std::int64_t>::min();

}  // namespace jobwatt::recording
