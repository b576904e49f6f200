#pragma once

#include "measure/sampler/socket_name.hpp"
#include "run/launch/run_membership.hpp"

namespace jobwatt::run {

measure::SocketName plugin_runner_socket_name(const measure::SamplerPlan& plan);

/// The life of jw-plugins, which runs the plugins once for all the wrappers of a node: the first
/// phase when the first asks, and the others when the last has left.
void run_plugin_runner(const RunMembership& membership, Descriptor listener,
                       measure::SamplerConnection first);

}  // namespace jobwatt::run
