#include "compat/perun/command/arguments.hpp"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "views/report/wrapping.hpp"

namespace jobwatt::compat::perun {
namespace {

struct Subcommand {
  std::string_view name;
  std::string_view operands;
  std::string_view summary;  ///< Empty to hide it.
  std::string_view example;
};

constexpr auto subcommands = std::to_array<Subcommand>({
    {"monitor", "SCRIPT.py [ARGS], or -b PROGRAM [ARGS]",
     "Measure a script or a program, and write perun's files",
     "monitor --rounds 3 -f csv train.py"},
    {"sensors", "", "List the sensors under perun's names", "sensors --active"},
    {"export", "FILE FORMAT",
     "Write perun's HDF5 or JSON as text, json, hdf5, csv or bench, beside it",
     "export -i first perun_results/train.hdf5 csv"},
    {"showconf", "", "Print perun's settings as an INI file", "showconf --default > .perun.ini"},
    {"metadata", "", "Print this host and its back ends as JSON", "metadata"},
    {"attach"},
    {"live"},
});

struct Flag {
  std::string name;
  char letter = 0;
  std::string_view placeholder;  ///< Empty if it takes no value.
  std::string help;
};

Flag flag_for(const PerunOption& option) {
  Flag flag{std::string(option.key), 0, "VALUE", std::string(option.help)};
  if (option.key == "emissions_factor") flag.name = "emission_factor";
  if (option.key == "metrics") flag.name = "bench_metrics";
  if (option.key == "app_name") flag.letter = 'n';
  if (option.key == "run_id") flag.letter = 'i';
  if (option.key == "format") flag.letter = 'f';
  if (!option.choices.empty()) flag.help += fmt::format(": {}", option.choices);
  if (option.default_value && *option.default_value != 0)
    flag.help += fmt::format(" (default: {})", option.default_value);
  return flag;
}

std::vector<Flag> flags_of(std::string_view subcommand) {
  std::vector<Flag> flags{
      {"help", 'h', "", "Show this help"},
      {"configuration", 'c', "FILE", "Take settings from this file, not from ./.perun.ini"},
      {"log_lvl", 'l', "LEVEL", "ERROR and CRITICAL leave out the closing lines"},
      {"log_file", 0, "FILE", "Add the closing lines to this file, not to standard error"}};
  if (subcommand.empty()) flags.push_back({"version", 0, "", "Show which release this is"});
  if (subcommand == "showconf") flags.push_back({"default", 0, "", "Print the defaults instead"});
  if (subcommand == "export") flags.push_back({"id", 'i', "ID", "The run; by default the latest"});
  if (subcommand == "attach") flags.push_back({"set", 0, "KEY=VALUE"});
  if (subcommand == "sensors") {
    flags.insert(flags.end(),
                 {{"all", 0, "", "Every sensor; this is the default"},
                  {"by_rank", 0, "", "Every sensor, under each rank"},
                  {"active", 0, "", "Those that the settings leave, under each rank"}});
  }
  if (subcommand != "monitor") return flags;
  flags.push_back({"binary", 'b', "", "Run a program, not a Python script"});
  flags.push_back(
      {"live_callback_files", 0, "FILE...", "Python files that register live callbacks"});
  for (const PerunOption& option : options()) {
    if (!option.help.empty()) flags.push_back(flag_for(option));
  }
  return flags;
}

void take_flag(const Flag& flag, const std::string& value, Arguments& arguments) {
  if (flag.placeholder.empty()) {
    arguments.switches.insert(flag.name);
  } else if (flag.name == "configuration") {
    arguments.configuration_file = value;
  } else if (flag.name == "live_callback_files") {
    arguments.live_callback_files.push_back(value);
  } else if (flag.name == "set") {
    const std::size_t mark = value.find('=');
    arguments.choices.push_back({value.substr(0, mark), value.substr(mark + 1), "@perun"});
  } else {
    arguments.choices.push_back(
        {flag.name == "id" ? "run_id" : flag.name, value, "--" + flag.name});
  }
}

[[noreturn]] void refuse_flag(const std::vector<Flag>& flags, const std::string& word) {
  std::vector<std::string> names;
  names.reserve(flags.size());
  for (const Flag& flag : flags) names.push_back("--" + flag.name);
  const std::string given = word.substr(0, word.find('='));
  throw UsageError(fmt::format("perun has no flag {} here; did you mean {}?", printable(given),
                               nearest(given, names)));
}

constexpr int first_code = 256;  // of flags without a letter

/// A list of Python files ends at the next flag. Without one, they are the script and its
/// arguments.
std::span<const std::string> further_files(std::span<const std::string> words,
                                           const std::vector<option>& table) {
  const auto next =
      std::ranges::find_if(words, [](const std::string& each) { return !each.ends_with(".py"); });
  if (next == words.end()) return {};
  const std::string name = next->substr(0, next->find('='));
  const auto is_named = [&](const option& each) {
    return each.name && (name == fmt::format("--{}", each.name) ||
                         (each.val < first_code && name == fmt::format("-{:c}", each.val)));
  };
  if (name != "--" && std::ranges::none_of(table, is_named)) return {};
  return {words.begin(), next};
}

// NOLINTBEGIN(concurrency-mt-unsafe): getopt runs before there is a second thread
/// Takes the flags that follow `words[0]`, and returns the other words. With `in_front`, flags end
/// at the first other word.
std::vector<std::string> take_flags(std::vector<std::string> words, bool in_front,
                                    Arguments& arguments) {
  const std::vector<Flag> flags = flags_of(arguments.subcommand);
  std::string letters = in_front ? "+:" : ":";
  std::vector<std::string> dashed;  // perun 1.0 has both spellings
  dashed.reserve(flags.size());
  std::vector<option> table;
  for (const Flag& flag : flags) {
    const int has_value = flag.placeholder.empty() ? no_argument : required_argument;
    const int code = flag.letter != 0 ? flag.letter : first_code + static_cast<int>(dashed.size());
    std::ranges::replace(dashed.emplace_back(flag.name), '_', '-');
    table.push_back({flag.name.c_str(), has_value, nullptr, code});
    table.push_back({dashed.back().c_str(), has_value, nullptr, code});
    if (flag.letter != 0) letters += fmt::format("{}{}", flag.letter, has_value != 0 ? ":" : "");
  }
  table.emplace_back();

  std::vector<char*> pointers = c_strings(words);
  const auto count = static_cast<int>(words.size());
  optind = 0;
  for (int code = 0; (code = getopt_long(count, pointers.data(), letters.c_str(), table.data(),
                                         nullptr)) != -1;) {
    const std::string word = pointers[optind - 1];
    if (code == ':') throw UsageError(printable(word) + " needs a value");
    if (code == '?') {
      refuse_flag(flags, optopt > 0 && optopt < first_code ? fmt::format("-{:c}", optopt) : word);
    }
    const Flag& flag = flags[(std::ranges::find(table, code, &option::val) - table.begin()) / 2];
    take_flag(flag, optarg == nullptr ? "" : optarg, arguments);
    if (flag.name != "live_callback_files") continue;
    const auto files = further_files(std::span(words).subspan(optind), table);
    arguments.live_callback_files.insert(arguments.live_callback_files.end(), files.begin(),
                                         files.end());
    optind += static_cast<int>(files.size());
  }
  return {pointers.begin() + optind, pointers.end() - 1};
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace

Arguments parse_arguments(std::vector<std::string> words) {
  Arguments arguments;
  words.insert(words.begin(), "perun");
  words = take_flags(std::move(words), true, arguments);
  if (words.empty()) return arguments;
  const std::string name = arguments.subcommand = words.front();
  if (std::ranges::count(subcommands, name, &Subcommand::name) == 0) {
    throw UsageError(fmt::format(
        R"(there is no command "perun {}"; there are monitor, sensors, export, showconf and metadata)",
        printable(name)));
  }
  arguments.operands = take_flags(std::move(words), name == "monitor", arguments);
  return arguments;
}

std::string help_text(const std::string& subcommand) {
  const auto* known = std::ranges::find(subcommands, subcommand, &Subcommand::name);
  const bool is_overview = known == subcommands.end();
  std::string text =
      fmt::format("{}\nExample:\n  jobwatt perun {}\n\n",
                  views::wrap("", is_overview ? "Use perun's command line, settings and files"
                                              : known->summary),
                  is_overview ? subcommands.front().example : known->example);
  std::vector<std::vector<std::string>> rows;
  if (is_overview) {
    for (const Subcommand& each : subcommands) {
      if (!each.summary.empty())
        rows.push_back({std::string(each.name), std::string(each.summary)});
    }
    text += "Usage: jobwatt perun [OPTIONS] COMMAND\n\nCommands:\n" +
            views::labelled_lines(std::exchange(rows, {}), views::Breaks::between_words);
  } else {
    text += views::wrap("Usage: ",
                        fmt::format("jobwatt perun {} [OPTIONS] {}", known->name, known->operands));
  }
  for (const Flag& flag : flags_of(subcommand)) {
    const std::string letter = flag.letter == 0 ? "" : fmt::format("-{},", flag.letter);
    rows.push_back({fmt::format("{}--{} {}", letter, flag.name, flag.placeholder), flag.help});
  }
  return text + "\nOptions:\n" + views::labelled_lines(rows, views::Breaks::between_words);
}

}  // namespace jobwatt::compat::perun
