#include "run/plugins/program.hpp"

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/descriptor.hpp"
#include "base/environment.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/programs.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "base/units.hpp"
#include "run/plugins/trust.hpp"

namespace jobwatt::run {
namespace {

constexpr rlim_t largest_file_bytes = rlim_t{64} << 20;
constexpr std::string_view errorlog_mark = "rur_errorlog: ";  // as python/rur_plugins prints it

Environment environment_for(const PluginSet& plugins) {
  Environment environment{{{"PATH", system_path}, {"PYTHONNOUSERSITE", "1"}}};
  if (plugins.owner == PluginOwner::user) environment = Environment::current();
  auto& variables = environment.variables;
  variables.try_emplace("PATH", system_path);
  std::string& modules = variables["PYTHONPATH"];
  modules = (data_folder() / "python").native() + (modules.empty() ? "" : ':' + modules);
  variables["PYTHONDONTWRITEBYTECODE"] = "1";
  if (!plugins.spool.empty()) variables["RUR_SPOOL_DIR"] = plugins.spool;
  return environment;
}

/// Empty if there is none.
std::string find_program(const std::string& name, const PluginSet& plugins) {
  if (contains(name, "/")) return ::access(name.c_str(), X_OK) == 0 ? name : "";
  const std::string path = environment_for(plugins).text("PATH");
  for (const std::string_view folder : split(path, ':')) {
    const fs::path candidate = fs::path(folder) / name;
    if (candidate.is_absolute() && ::access(candidate.c_str(), X_OK) == 0) return candidate;
  }
  return "";
}

/// The words of the "#!" line. In Cray's samples it comes after a block of comments.
std::vector<std::string> named_interpreter(std::string_view script) {
  std::vector<std::string> words;
  for (std::string_view line : split(script, '\n')) {
    line = trim(line);
    if (!line.empty() && !line.starts_with('#')) break;
    if (!line.starts_with("#!")) continue;
    line.remove_prefix(2);
    for (auto word = take_word(line); !word.empty(); word = take_word(line)) {
      const bool is_env = words.empty() && (word.ends_with("/env") || word == "-S");
      if (!is_env) words.emplace_back(word);
    }
    break;
  }
  return words;
}

/// To those who wrote a plain "python" it meant Python 2, and today it is either that or absent.
std::string python_for(const std::string& named, const PluginSet& plugins) {
  if (!plugins.python.empty()) return plugins.python;
  const bool is_python2 = named == "python" || named == "/usr/bin/python" ||
                          fs::path(named).filename().native().starts_with("python2");
  return is_python2 || find_program(named, plugins).empty() ? "python3" : named;
}

void require_trust(const fs::path& program, const PluginSet& plugins) {
  if (geteuid() != 0 && plugins.owner == PluginOwner::user) return;
  if (const auto reason = why_not_root_controlled(program)) {
    throw Error(fmt::format("{} is not run, because {}; only root may be able to change it",
                            program.native(), *reason));
  }
}

/// The words that start a program: a script's interpreter comes first. Throws Error.
std::vector<std::string> command_to_start(const fs::path& program, const PluginSet& plugins) {
  if (::access(program.c_str(), F_OK) != 0) throw Error(cannot("run", program));
  require_trust(program, plugins);
  // One that can be executed but not read is no script.
  const auto head = read_file(program, 1U << 14);
  if (!head || head->starts_with("\177ELF")) return {program};

  std::vector<std::string> words = named_interpreter(plain_text(*head));
  if (words.empty() && program.extension() == ".py") words = {"python"};
  if (words.empty()) {
    throw Error(program.native() +
                R"( names no interpreter; begin it with a line like "#!/bin/sh")");
  }
  const bool is_python = fs::path(words.front()).filename().native().starts_with("python");
  if (!is_python && contains(*head, "\r\n")) {
    throw Error(program.native() + " has Windows line ends; save it with Unix ones");
  }
  const std::string interpreter = is_python ? python_for(words.front(), plugins) : words.front();
  words.front() = find_program(interpreter, plugins);
  if (words.front().empty()) {
    throw Error(fmt::format("there is no {} to run {}{}", interpreter, program.native(),
                            is_python ? "; name a Python with the setting plugin-python" : ""));
  }
  require_trust(words.front(), plugins);
  words.push_back(program);
  return words;
}

[[noreturn]] void become_plugin(const ProgramCall& call, const PluginSet& plugins) {
  std::vector<std::string> words = command_to_start(call.program, plugins);
  words.insert(words.end(), call.arguments.begin(), call.arguments.end());
  std::vector<std::string> entries;
  for (const auto& [name, value] : environment_for(plugins).variables) {
    entries.push_back(fmt::format("{}={}", name, value));
  }
  if (plugins.owner == PluginOwner::site) {
    // Users may be able to enter a spool that RUR has left; an output's files are meant for others.
    umask(call.is_output ? 022 : 077);
    if (::chdir("/") != 0) throw Error(cannot("enter", "/"));
  }
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const rlimit bound{largest_file_bytes, largest_file_bytes};
  if (!call.is_output) setrlimit(RLIMIT_FSIZE, &bound);
  execve(words.front().c_str(), c_strings(words).data(), c_strings(entries).data());
  throw Error(cannot("run", words.front()));
}

}  // namespace

Task task_for(const ProgramCall& call, const PluginSet& plugins) {
  ProgramCall timed = call;
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(call.timeout).count();
  timed.arguments.insert(timed.arguments.begin() + 1, fmt::format("--timeout={}", seconds));
  // Even finding the program is left to the task, since its file system may hang.
  return {[timed, &plugins] { become_plugin(timed, plugins); }, call.timeout};
}

std::vector<std::string> problems_of(const TaskOutcome& outcome, std::string_view subject,
                                     const PluginSet& plugins) {
  constexpr std::size_t most_logged = 3;
  constexpr std::size_t most_quoted = 20;
  const auto quoted = [](std::string_view line) {
    return printable(repaired_utf8(line.substr(0, 300)));
  };
  std::vector<std::string> remarks;
  const std::vector<std::string_view> lines = split(trim(outcome.printed), '\n');
  for (const std::string_view line : lines) {
    if (!line.starts_with(errorlog_mark) || remarks.size() == most_logged) continue;
    remarks.push_back(
        fmt::format("{} logged: {}", subject, quoted(line.substr(errorlog_mark.size()))));
  }
  if (outcome.failure) {
    std::string& remark = remarks.emplace_back(fmt::format("{} {}", subject, *outcome.failure));
    if (plugins.quotes_in_full) {
      const std::size_t first = lines.size() - std::min(lines.size(), most_quoted);
      for (std::size_t i = first; i < lines.size(); ++i) remark += "\n| " + quoted(lines[i]);
    } else if (!lines.empty() && !lines.back().starts_with(errorlog_mark)) {
      remark += "; it printed: " + quoted(lines.back());
    }
  }
  if (outcome.left_children) {
    remarks.push_back(fmt::format("{} left processes behind, which were ended", subject));
  }
  return remarks;
}

std::string read_result(const fs::path& file, std::size_t limit) {
  const Descriptor opened = Descriptor::open(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  struct stat status{};
  if (!opened || fstat(opened.get(), &status) != 0) throw Error(cannot("read", file));
  if (!S_ISREG(status.st_mode) || status.st_uid != geteuid()) {
    throw Error(file.native() + " is not a plain file of the plugin's user");
  }
  if (static_cast<std::size_t>(status.st_size) > limit) {
    throw Error(fmt::format("{} is flooded: it is larger than {}", file.native(),
                            format_bytes(static_cast<double>(limit))));
  }
  std::string bytes(status.st_size, '\0');
  if (::read(opened.get(), bytes.data(), bytes.size()) != status.st_size) {
    throw Error(cannot("read", file));
  }
  return std::string(trim(repaired_utf8(plain_text(std::move(bytes)))));
}

}  // namespace jobwatt::run
