#include "base/slurm.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/subprocess.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace jobwatt {
namespace {

std::string without_blanks_at_equals(std::string_view line) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(line, '=')) parts.emplace_back(trim(part));
  return join(parts, "=");
}

}  // namespace

SlurmConf SlurmConf::find(const Environment& environment) {
  SlurmConf conf;
  // The last is where slurmd keeps its copy in a cluster without the file.
  for (const std::string& path :
       {environment.text("SLURM_CONF"), std::string("/etc/slurm/slurm.conf"),
        std::string("/run/slurm/conf/slurm.conf")}) {
    if (::access(path.c_str(), R_OK) != 0) continue;
    conf.path_ = path;
    conf.read(path, 0);
    break;
  }
  return conf;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is limited
void SlurmConf::read(const fs::path& file, int depth) {
  constexpr int deepest = 8;
  const std::string content = plain_text(read_file(file).value_or(""));
  for (std::string_view rest = content; !rest.empty();) {
    const std::string settings = without_blanks_at_equals(take_line(rest));
    std::string_view line = std::string_view(settings).substr(0, settings.find('#'));
    for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
      const auto equals = word.find('=');
      const std::string key = lower_case(word.substr(0, equals));
      if (key == "nodename" || key == "partitionname") break;
      if (key == "include" && depth < deepest) {
        const fs::path included = path_.parent_path() / take_word(line);
        values_.emplace(key, included);
        read(included, depth + 1);
      }
      if (equals == std::string_view::npos) continue;
      std::string value(word.substr(equals + 1));
      std::erase(value, '"');
      values_.emplace(key, std::move(value));
    }
  }
}

std::vector<std::string> SlurmConf::all(const std::string& key) const {
  std::vector<std::string> found;
  for (auto [entry, end] = values_.equal_range(key); entry != end; ++entry) {
    found.push_back(entry->second);
  }
  return found;
}

std::string SlurmConf::value(const std::string& key) const {
  const std::vector<std::string> found = all(key);
  return found.empty() ? "" : found.back();
}

std::optional<Nanos> SlurmConf::script_limit() const {
  std::optional<Nanos> limit;
  for (const char* key : {"prologepilogtimeout", "prologtimeout", "epilogtimeout"}) {
    const int seconds = parse_integer<int>(value(key)).value_or(0);
    if (seconds > 0) limit = std::min<Nanos>(limit.value_or(Nanos::max()), seconds * 1s);
  }
  return limit;
}

std::string SlurmConf::energy_plugin() const {
  constexpr std::string_view prefix = "acct_gather_energy/";
  std::string plugin = lower_case(value("acctgatherenergytype"));
  if (plugin.starts_with(prefix)) plugin.erase(0, prefix.size());
  return plugin == "none" ? "" : plugin;
}

std::vector<std::vector<std::string>> ask_slurm(std::vector<std::string> command,
                                                const std::vector<std::string>& fields) {
  constexpr Nanos timeout = 30s;
  command.insert(command.end(), {"--noheader", "--parsable2", "--format=" + join(fields, ",")});
  const auto become_command = [&] {
    ::setenv("SLURM_TIME_FORMAT", "%s", 1);  // NOLINT(concurrency-mt-unsafe): after a fork
    ::execvp(command.front().c_str(), c_strings(command).data());
    throw Error(cannot("run", command.front()));
  };
  Subprocess process(become_command, {.role = "slurm", .timeout = timeout});
  std::string output;
  while (process.read_some(output, after(timeout + 1s))) continue;
  if (process.ending().value_or(Subprocess::Ending{}).status != 0) {
    throw Error(fmt::format(
        "{} failed: {}", command.front(),
        process.errors().empty() ? "it gave no answer" : printable(trim(process.errors()))));
  }
  std::vector<std::vector<std::string>> rows;
  for (const std::string_view line : split(output, '\n')) {
    const std::vector<std::string_view> cells = split(line, '|');
    if (cells.size() == fields.size()) rows.emplace_back(cells.begin(), cells.end());
  }
  return rows;
}

std::optional<double> slurm_joules(std::string_view field) {
  constexpr std::int64_t no_value = 0xfffffffe;
  const std::optional<std::int64_t> joules = parse_integer(field);
  if (!(joules >= 0) || *joules == no_value || *joules == no_value + 1) return std::nullopt;
  return static_cast<double>(*joules);
}

}  // namespace jobwatt
