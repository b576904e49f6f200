#pragma once

#include <string_view>

// What a job monitor is told on its socket, which only root can reach. An order is one packet
// of `KeyValues`, and its kind is the fact "order". slurm/site_steps.c is the other side of the
// first two.
//
//   step     From slurmstepd, before the tasks run: step, command, node-count, nodes, gpus.
//   end      From the same, on the same connection: the `TaskTotals`, and the tasks' statuses.
//   epilog   The job is over. The answer is its key, and the monitor stays until the peer leaves.
//
// slurmstepd gets "ok", and before it a number: the milliseconds that it should wait for that.

namespace jobwatt::site::site_order {

inline constexpr std::string_view step = "step";
inline constexpr std::string_view end = "end";
inline constexpr std::string_view epilog = "epilog";
inline constexpr std::string_view ok = "ok";

}  // namespace jobwatt::site::site_order
