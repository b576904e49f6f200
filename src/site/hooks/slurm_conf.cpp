#include "site/hooks/slurm_conf.hpp"

#include <glob.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/text_file.hpp"

namespace jobwatt::site {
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
      if (key == "include" && depth < deepest)
        read(path_.parent_path() / take_word(line), depth + 1);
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

std::vector<fs::path> matching_files(const fs::path& pattern) {
  glob_t found{};
  std::vector<fs::path> files;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only expanding "~" is
  if (::glob(pattern.c_str(), 0, nullptr, &found) == 0) {
    files.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  }
  globfree(&found);
  return files;
}

}  // namespace jobwatt::site
