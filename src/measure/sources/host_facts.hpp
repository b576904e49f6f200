#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "measure/sources/source.hpp"

namespace jobwatt::measure {

/// What a node is. Whatever cannot be found out is empty or 0.
struct HostFacts {
  std::string cpu_model;
  std::string kernel;
  std::string boot_id;
  int cpus = 0;  ///< Hardware threads that are online.
  int sockets = 0;
  int cores = 0;
  bool is_virtual = false;
  int threads_of_socket = 0;  ///< As the CPU says, also where a container is shown fewer.
  // Of all packages, from powercap, which shows them also to users who may not read its counters.
  std::optional<double> rated_watts;
  std::optional<double> limit_watts;
  std::int64_t memory_bytes = 0;
  int gpus_installed = 0;  ///< Also those that the job may not use.
};

HostFacts read_host_facts(const SourceContext& context);

std::set<int> online_cpus(const SourceContext& context);

bool has_amd_cpu(const SourceContext& context);

}  // namespace jobwatt::measure
