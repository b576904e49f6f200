#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>

#include "measure/sources/resources/host_source.hpp"

namespace jobwatt::measure {

/// Adds up a table of /proc that has a line for each disk or interface. It adds what each one's
/// counters gain, so the sums do not jump when one appears, vanishes or starts again.
class TrafficSource : public HostSource {
 public:
  void read(Sample& sample) final;

 protected:
  using InAndOut = std::array<std::int64_t, 2>;
  struct Row {
    std::string_view name;
    InAndOut counts;
  };

  TrafficSource(fs::path table, std::string_view in, std::string_view out, double bytes_per_count);

  /// Nothing for a heading.
  virtual std::optional<Row> parse(std::string_view line) const = 0;
  /// False for what only repeats the traffic of others. It is asked once for each name, at its
  /// first traffic, since a new interface is joined to others only after it appears.
  virtual bool is_counted(std::string_view name) const = 0;

  /// The numbers at two places among the words of `text`, counted from 0.
  static std::optional<Row> pick(std::string_view name, std::string_view text, int in, int out);

 private:
  struct Member {
    std::optional<bool> counted;
    InAndOut last{};
    std::uint64_t seen_in = 0;
  };

  void add(const Row& row);

  std::string buffer_;
  std::map<std::string, Member, std::less<>> members_;
  std::uint64_t reading_ = 0;
  InAndOut totals_{};
};

}  // namespace jobwatt::measure
