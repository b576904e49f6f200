#pragma once

#include <string_view>

/// Gauges that only EAR measures, which an imported run keeps and a trace gives EAR's labels again.
namespace jobwatt::formats::ear_quantity {

inline constexpr std::string_view source = "ear";

inline constexpr std::string_view uncore_frequency = "uncore-frequency";  ///< Hz
inline constexpr std::string_view cpi = "cpi";                            ///< cycles
inline constexpr std::string_view time_in_mpi = "time-in-mpi";            ///< %
inline constexpr std::string_view memory_bandwidth = "memory-bandwidth";  ///< GB/s
inline constexpr std::string_view io_bandwidth = "io-bandwidth";          ///< MB/s
inline constexpr std::string_view flop_rate = "flop-rate";                ///< GFLOP/s

}  // namespace jobwatt::formats::ear_quantity
