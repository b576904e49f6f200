#pragma once

#include <span>
#include <vector>

#include "analysis/energy.hpp"
#include "analysis/tracks.hpp"

namespace jobwatt {

/// What one series came to over the measured time.
struct Tally {
  Amount whole;
  std::vector<Amount> rounds;  ///< Without what an overlapping recording has counted already.
  double by_cpu_share = 0;     ///< The sum, over the intervals, of the job's part of each.

  Amount fresh() const;
};

enum class Health {
  sound,
  unread,     ///< Never two good readings.
  still,      ///< It shows no energy at all, which running hardware cannot do.
  too_short,  ///< The job ended within one of its updates.
};

/// A device that gives energy, through the better of its counter and its power gauge.
struct Meter {
  const Device* device = nullptr;
  TrackIndex track = 0;
  const Series* series = nullptr;
  const Tally* tally = nullptr;
  Health health = Health::unread;
  bool claimed = false;  ///< A GPU that the job may use.

  bool is_sound() const { return health == Health::sound; }
  /// An APU is a GPU too.
  bool is_gpu() const;
  Coverage coverage() const;
  /// `amount` as joules of this meter; unavailable unless it is sound.
  Energy energy(const Amount& amount) const;
};

using Meters = std::vector<const Meter*>;

/// Which meters make a node's total, such that each joule is in exactly one of them.
struct Count {
  Meters counted;
  Meters enclosing;  ///< Those of `counted` that hold GPUs and CPUs alike; empty if there are none.
  Meters cpus;
  Meters drams;
  Meters own_gpus;
  Meters gpus;  ///< Every readable GPU, the job's or not.
  Meters gpu_slots;
  bool needs_estimate = false;  ///< Nothing counted covers the CPU.
};

Count choose_meters(std::span<const Meter> meters, double duration_s);

/// The GPUs inside the enclosing meters, as far as they can be read.
Meters enclosed_gpus(const Count& count);

/// The meters that show a total by kind of hardware.
struct Parts {
  Meters cpu;
  Meters dram;
  Meters gpu;
};

Parts parts_of(const Count& count);

}  // namespace jobwatt
