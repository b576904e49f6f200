#include "compat/perun/command/sensor_filter.hpp"

#include <algorithm>
#include <regex>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace jobwatt::compat::perun {
namespace {

/// perun's help says commas, and perun takes blanks. A comma also stands in "{1,2}".
std::vector<std::string> split_patterns(std::string text) {
  bool in_braces = false;
  for (char& letter : text) {
    in_braces = letter == '{' || (in_braces && letter != '}');
    if (letter == ',' && !in_braces) letter = ' ';
  }
  std::vector<std::string> patterns;
  for (std::string_view rest = text; !trim(rest).empty();) patterns.emplace_back(take_word(rest));
  return patterns;
}

}  // namespace

SensorFilter::Patterns SensorFilter::patterns_of(const Configuration& configuration,
                                                 const std::string& what) {
  const bool include = configuration.text("exclude_" + what).empty();
  if (!include && !configuration.text("include_" + what).empty()) {
    print_message(fmt::format(
        "{0}: include_{1} is ignored, as in perun, because {2} sets exclude_{1}",
        configuration.place("include_" + what), what, configuration.place("exclude_" + what)));
  }
  const std::string name = (include ? "include_" : "exclude_") + what;
  Patterns patterns{split_patterns(configuration.text(name)), include};
  for (const std::string& source : patterns.sources) {
    try {
      [[maybe_unused]] const std::regex checked(source);
    } catch (const std::regex_error& error) {
      throw UsageError(fmt::format(R"({}: "{}" in {} is no regular expression: {})",
                                   configuration.place(name), printable(source), name,
                                   error.what()));
    }
  }
  return patterns;
}

std::vector<bool> SensorFilter::Patterns::passed_by(const std::vector<std::string>& names,
                                                    bool anywhere) const {
  std::vector<bool> passed(names.size(), !include || sources.empty());
  for (const std::string& source : sources) {
    const std::regex pattern(source);
    const auto begins = [&](const std::string& name) {
      return std::regex_search(name, pattern, std::regex_constants::match_continuous);
    };
    const bool within = anywhere && std::ranges::none_of(names, begins);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (within ? std::regex_search(names[i], pattern) : begins(names[i])) passed[i] = include;
    }
  }
  return passed;
}

SensorFilter::SensorFilter(const Configuration& configuration)
    : backends_(patterns_of(configuration, "backends")),
      sensors_(patterns_of(configuration, "sensors")) {}

bool SensorFilter::wants_backend(const std::string& backend) const {
  const std::vector<bool> passed =
      backends_.passed_by({backend, backend == "nvlm" ? "nvml" : backend}, false);
  return backends_.include ? passed[0] || passed[1] : passed[0] && passed[1];
}

std::vector<bool> SensorFilter::choose(const std::vector<SensorName>& sensors) const {
  std::vector<std::string> names(sensors.size());
  std::ranges::transform(sensors, names.begin(), &SensorName::id);
  return sensors_.passed_by(names, true);
}

}  // namespace jobwatt::compat::perun
