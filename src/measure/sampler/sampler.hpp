#pragma once

#include "measure/sampler/connection.hpp"
#include "measure/sampler/plan.hpp"
#include "measure/sampler/socket_name.hpp"

namespace jobwatt::measure {

/// Where the wrappers of one run on one node meet.
SocketName sampler_socket_name(const SamplerPlan& plan);

/// The sampler process: it serves `first` and whoever connects to `listener`, which may be empty,
/// and exits once the last of them has left.
[[noreturn]] void run_sampler(const SamplerPlan& plan, Descriptor listener,
                              SamplerConnection first);

}  // namespace jobwatt::measure
