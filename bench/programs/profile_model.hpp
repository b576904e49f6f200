#pragma once

#include <cmath>
#include <random>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "measure/profiler/profile_writer.hpp"
#include "measure/profiler/sampled_process.hpp"
#include "node_model.hpp"

namespace jobwatt {

/// What the profiler would write on that node with every CPU busy in a program of 600 functions and
/// 3,000 call stacks, of which a few take most of the time.
class ProfileModel {
 public:
  ProfileModel(int node, Instant origin)
      : first_rank_(node * NodeModel::ranks),
        random_(node),
        due_(origin),
        writer_(numbers_, {origin, 100ms}, measure::profiler::sample_period) {
    stacks_.push_back(numbers_.program("solver"));
    for (std::size_t i = 1; i < 3000; ++i) {
      const std::size_t function = i * 7 % 600;
      const std::string name =
          fmt::format("solver::Kernel{}::apply(Mesh const&, double)", function);
      const recording::Function called = function % 50 == 0
                                             ? recording::Function{"MPI_Allreduce", "libmpi.so.40"}
                                             : recording::Function{name, "solver"};
      stacks_.push_back(numbers_.stack(stacks_[i * 2 / 3], numbers_.function(called)));
    }
  }

  std::string frame_until(Instant end) {
    std::uniform_real_distribution<double> exponent(0, std::log(stacks_.size()));
    for (; due_ < end; due_ += measure::profiler::sample_period) {
      for (int cpu = 0; cpu < NodeModel::cpus; ++cpu) {
        const std::uint32_t stack =
            stacks_[stacks_.size() - static_cast<std::size_t>(std::exp(exponent(random_)))];
        writer_.add(due_, stack, {first_rank_ + cpu % NodeModel::ranks, cpu < NodeModel::ranks});
      }
    }
    return writer_.take(end, false);
  }
  std::string last_frame(Instant end) { return writer_.take(end, true); }

 private:
  int first_rank_;
  std::minstd_rand random_;
  Instant due_;
  measure::StackNumbers numbers_{recording::max_functions};
  measure::profiler::ProfileWriter writer_;
  std::vector<std::uint32_t> stacks_;
};

}  // namespace jobwatt
