#pragma once

#include "measure/sampler/rendezvous.hpp"
#include "run/launch/placement.hpp"

namespace jobwatt {

Rendezvous stager_rendezvous(const SamplerPlan& plan);

/// The life of jw-plugins, which runs the plugins once for all the wrappers of a node: the first
/// phase when the first asks, and the others when the last has left.
void run_stager(const Placement& placement, Descriptor listener, Connection first);

}  // namespace jobwatt
