#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "measure/sources/common/describe.hpp"
#include "measure/sources/meter/meter_line.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

constexpr Nanos meter_update_period = 1s;
/// A value is repeated until the next one comes, for long enough to cover one late update.
constexpr Nanos meter_value_lifetime = 2500ms;
constexpr std::size_t most_meter_series = 256;

/// "node" for itself, and "node-" for "node-psu1". Nothing if `name` is not of that word.
std::optional<std::string> family_of(const std::string& name, const std::string& word,
                                     bool needs_dash) {
  if (name == word) return word;
  if (name.starts_with(needs_dash ? word + '-' : word)) return word + '-';
  return std::nullopt;
}

/// A source whose devices and series are whatever a meter's lines name.
class MeterReadings : public Source {
 public:
  /// Whether any device enters a total.
  bool counts_something() const { return !families_.empty(); }

 protected:
  /// Throws Error if the line would be one series too many.
  void take(const MeterLine& line) {
    Value& value = values_[series_of(line)];
    value.latest = line.raw;
    value.unread_sum += static_cast<double>(line.raw);
    ++value.unread_count;
    value.expiry = after(meter_value_lifetime);
  }

  /// False if no series has a recent value.
  bool publish(Sample& sample) {
    bool any = false;
    for (SeriesIndex series = 0; series < values_.size(); ++series) {
      Value& value = values_[series];
      if (value.unread_count == 0 && passed(value.expiry)) continue;
      // The mean of a fast meter's power lines holds all of the energy; the last one does not.
      const bool averaged =
          value.unread_count > 1 && catalog().series[series].quantity == quantity::power;
      sample.set(series,
                 averaged ? std::llround(value.unread_sum / value.unread_count) : value.latest);
      value.unread_sum = 0;
      value.unread_count = 0;
      any = true;
    }
    return any;
  }

  void discard_values() { std::ranges::fill(values_, Value{}); }

 private:
  struct Value {
    std::int64_t latest = 0;
    double unread_sum = 0;
    int unread_count = 0;
    Deadline expiry;
  };

  SeriesIndex series_of(const MeterLine& line) {
    const Signal signal{line.scale, meter_update_period};
    Series wanted;
    if (line.unit == "W") {
      wanted = power_series(line.name, signal);
    } else if (line.unit == "J") {
      wanted = energy_series(line.name, signal);
    } else {
      // On a device of their own, so that "cpu 61 degC" is not taken for a meter of the CPU.
      const std::string quantity = line.name + '-' + to_identifier(line.unit);
      wanted = gauge_series("gauges", quantity, line.unit, signal);
    }
    const auto known = std::ranges::find_if(catalog().series, [&](const Series& series) {
      return series.device == wanted.device && series.quantity == wanted.quantity;
    });
    if (known != catalog().series.end()) return known - catalog().series.begin();

    if (values_.size() == most_meter_series) {
      throw Error(
          fmt::format("the meter command printed more than {} different names", most_meter_series));
    }
    if (std::ranges::count(catalog().devices, wanted.device, &Device::name) == 0) {
      add_device(meter_named(wanted.device));
    }
    values_.emplace_back();
    return add_series(std::move(wanted));
  }

  Device meter_named(const std::string& name) {
    using enum DeviceKind;
    for (const auto& [word, kind] :
         {std::pair{"node", node}, {"wall", node}, {"cpu", cpu}, {"dram", dram}}) {
      const auto family = family_of(lower_case(name), word, kind == node);
      // "node" beside "wall" or "node-psu1" is the same energy again, so the first form wins.
      if (family && families_.try_emplace(kind, *family).first->second == *family) {
        return {.name = name, .kind = kind, .preference = kind == node ? 30 : 25};
      }
    }
    return {.name = name};
  }

  std::vector<Value> values_;  ///< By series.
  /// The form of name, such as "node" or "wall-", that is counted for each kind of hardware.
  std::map<DeviceKind, std::string> families_;
};

void become_shell(const std::string& command) {
  // The command may hold a password, and "sh -c" would show it to every user in ps.
  const int script = memfd_create("meter-command", 0);
  if (write_all(script, command) == command.size()) {
    execl("/bin/sh", "sh", fmt::format("/proc/self/fd/{}", script).c_str(), nullptr);
  }
  throw Error(cannot("run", "/bin/sh"));
}

/// Empty after success, or else such as "exited with status 1: no route to host".
std::string failure_of(const Subprocess& shell) {
  const int status = shell.ending().value_or(Subprocess::Ending{}).status.value_or(SIGKILL);
  if (status == 0) return "";
  const std::string how = WIFSIGNALED(status)
                              ? fmt::format("was killed by signal {}", WTERMSIG(status))
                              : fmt::format("exited with status {}", WEXITSTATUS(status));
  const std::string_view errors = trim(shell.errors());
  // A shell may quote the whole command after a syntax error, with any password in it.
  if (contains(errors, "/proc/self/fd/") && contains(lower_case(errors), "syntax error")) {
    return how + ": the shell found a syntax error in it";
  }
  const std::string_view last_line = errors.substr(errors.rfind('\n') + 1);
  return errors.empty() ? how : how + ": " + printable(last_line.substr(0, 200));
}

/// Runs the user's command whenever it is not running, and takes the lines that it prints. So one
/// that prints once runs for each reading, and one that keeps printing runs once.
class CommandSource final : public MeterReadings {
 public:
  explicit CommandSource(std::string command) : command_(std::move(command)) {}

  void read(Sample& sample) override {
    lines_taken_ = 0;
    if (running_) collect(sample, after(0s));
    if (!running_ && lines_taken_ == 0) start(sample);
    if (running_ && passed(silence_limit_)) {
      running_.reset();
      sample.fail("the meter command has gone silent, so it is started again");
    }
    if (!publish(sample) && sample.failure().empty()) {
      sample.fail(running_ ? "the meter command has printed no reading in time"
                           : "the meter command ended without printing a reading");
    }
  }

 private:
  static constexpr Nanos wait_for_first_line = 1s;
  static constexpr Nanos wait_for_next_lines = 100ms;
  static constexpr Nanos wait_for_exit = 5s;
  static constexpr Nanos silence_before_first_line = 10s;
  static constexpr Nanos silence_between_lines = 60s;
  static constexpr std::size_t longest_line = 1024;
  static constexpr std::size_t most_bytes_per_reading = 1U << 17;

  void start(Sample& sample) {
    discard_values();
    partial_line_.clear();
    try {
      running_.emplace([&] { become_shell(command_); }, Subprocess::Options{.role = "meter"});
    } catch (const Error& error) {
      sample.fail(fmt::format("the meter command {}", error.what()));
      return;
    }
    silence_limit_ = after(silence_before_first_line);
    collect(sample, after(exits_ ? wait_for_exit : wait_for_first_line));
  }

  void collect(Sample& sample, Deadline deadline) {
    std::size_t bytes = 0;
    for (std::string chunk; running_->read_some(chunk, deadline); chunk.clear()) {
      take_text(sample, chunk);
      if (lines_taken_ > 0 && !exits_) deadline = std::min(deadline, after(wait_for_next_lines));
      bytes += chunk.size();
      if (bytes >= most_bytes_per_reading) {
        sample.fail("the meter command prints faster than it is read; make it pause");
        return;
      }
    }
    if (!running_->has_ended()) return;
    const std::string failure = failure_of(*running_);
    running_.reset();
    // Only a command that ends well has surely finished a last line without a newline.
    if (failure.empty()) {
      take_text(sample, "\n");
      exits_ = true;
    } else {
      sample.fail("the meter command " + failure);
    }
  }

  void take_text(Sample& sample, std::string_view text) {
    for (const char letter : text) {
      if (letter != '\n' && letter != '\r') {
        if (partial_line_.size() <= longest_line) partial_line_ += letter;
        continue;
      }
      try {
        take_whole_line(std::exchange(partial_line_, ""));
      } catch (const Error& error) {
        if (sample.failure().empty()) sample.fail(error.what());
      }
    }
  }

  void take_whole_line(const std::string& text) {
    if (text.size() > longest_line) {
      throw Error(fmt::format("the meter command printed a line of over {} bytes: \"{}...\"",
                              longest_line, printable(text.substr(0, 40))));
    }
    const auto line = parse_meter_line(text);
    if (!line) return;
    take(*line);
    ++lines_taken_;
    silence_limit_ = after(silence_between_lines);
  }

  std::string command_;
  std::optional<Subprocess> running_;
  bool exits_ = false;  ///< It is the kind that prints once, so a reading waits for all its lines.
  std::string partial_line_;
  std::size_t lines_taken_ = 0;  ///< In this reading.
  Deadline silence_limit_;
};

Discovery discover_command(const SourceContext& context) {
  if (trim(context.meter_command).empty()) return {.problem = "no --meter-command is set"};
  auto source = std::make_unique<CommandSource>(context.meter_command);
  Sample trial;
  source->read(trial);
  std::string problem = trial.failure();
  if (problem.empty() && !source->counts_something()) {
    problem =
        "the meter command's readings are shown but not counted; to count one, give it a unit of "
        "power or energy and name it node, wall, cpu or dram";
  }
  // Even after a failure: a meter that is unreachable now may answer in a second.
  return {.source = std::move(source), .problem = problem, .advice = problem};
}

}  // namespace

extern const SourceType command_source{
    .name = "command",
    .description = "A wall meter or PDU, through your command",
    .discover = discover_command,
    .runs_as_root = false,  // it needs a shell
};

}  // namespace jobwatt::measure
