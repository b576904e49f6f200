#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace jobwatt::run::tune {

/// One --vary. Its first value is the baseline's, and an empty one leaves the variable unset.
struct Knob {
  std::string name;
  std::vector<std::string> values;

  /// From "NAME=A,B", in which "\," is a comma inside a value. Throws UsageError.
  static Knob parse(std::string_view text);
};

/// Numbers the combinations of the knobs' values.
using Setting = std::size_t;
inline constexpr Setting baseline = 0;

class Grid {
 public:
  /// Throws UsageError.
  explicit Grid(std::vector<Knob> knobs);

  const std::vector<Knob>& knobs() const { return knobs_; }
  std::size_t size() const { return size_; }
  /// Which of that knob's values a setting has.
  std::size_t index(Setting setting, std::size_t knob) const {
    return setting / strides_[knob] % knobs_[knob].values.size();
  }
  const std::string& value(Setting setting, std::size_t knob) const {
    return knobs_[knob].values[index(setting, knob)];
  }
  Setting setting_of(const std::vector<std::size_t>& indices) const;
  /// "OMP_NUM_THREADS=4 SIZE=64"
  std::string describe(Setting setting) const;
  /// With each {NAME} replaced. ${NAME} is left to a shell, which finds the same in its
  /// environment.
  std::vector<std::string> command_for(Setting setting, std::vector<std::string> command) const;

 private:
  std::vector<Knob> knobs_;
  std::vector<std::size_t> strides_;
  std::size_t size_ = 1;
};

}  // namespace jobwatt::run::tune
