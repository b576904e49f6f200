#include "measure/sources/job/program_name.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <fmt/format.h>

#include "base/process.hpp"
#include "base/text.hpp"

namespace jobwatt::measure {
namespace {

/// The kernel cuts a name after this many bytes.
constexpr std::size_t longest_comm = 15;

constexpr std::array shell_names{"sh", "bash", "dash", "zsh", "ksh", "tcsh", "csh", "fish"};
constexpr std::array interpreter_names{"python", "pypy", "perl",  "ruby", "node", "lua",
                                       "julia",  "R",    "tclsh", "php",  "java", "octave"};

std::string_view last_part_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

/// Whatever its version, as in "python3.12".
bool is_among(std::string_view name, const auto& names) {
  return std::ranges::count(names, name.substr(0, name.find_first_of("0123456789."))) > 0;
}

bool is_interpreter(std::string_view name) {
  return is_among(name, shell_names) || is_among(name, interpreter_names);
}

/// Any other word may be code, an option's value or a secret.
bool names_script(std::string_view word, std::string_view comm) {
  constexpr std::array endings{".py", ".sh", ".bash", ".pl",  ".rb",  ".js",  ".lua",
                               ".jl", ".R",  ".r",    ".tcl", ".php", ".jar", ".m"};
  if (word.find_first_of(" \n;(='\"") != std::string_view::npos) return false;
  return word.starts_with('/') || word.starts_with("./") || word.starts_with("../") ||
         last_part_of(word) == comm || std::ranges::any_of(endings, [&](std::string_view ending) {
           return word.ends_with(ending);
         });
}

/// Empty if the code is on the command line, or comes from standard input.
std::string script_among(std::string_view interpreter, std::string_view comm,
                         std::span<const std::string_view> words) {
  const bool is_python = interpreter.starts_with("py");
  std::string_view code_letters = is_among(interpreter, shell_names) ? "cs" : "eEpr";
  if (is_python) code_letters = "cm";
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (word->starts_with("--file=")) return std::string(last_part_of(word->substr(7)));
    if (is_python && *word == "-m" && word + 1 != words.end()) return fmt::format("-m {}", word[1]);
    if (!word->starts_with('-')) {
      if (names_script(*word, comm)) return std::string(last_part_of(*word));
      continue;
    }
    if (*word == "-" || *word == "--eval" || *word == "--print") break;
    const std::string_view letters = word->substr(1, word->size() <= 5 ? 4 : 1);
    if (interpreter != "java" && letters.find_first_of(code_letters) != std::string_view::npos)
      break;
  }
  return "";
}

}  // namespace

std::string program_name(std::string_view comm, std::string_view arguments) {
  std::vector<std::string_view> words = split(arguments, '\0');
  if (!words.empty() && words.back().empty()) words.pop_back();
  const std::string_view first = words.empty() ? "" : last_part_of(words.front());
  if (is_interpreter(first)) {
    const std::string script =
        script_among(first, comm, std::span(words).subspan(1)).substr(0, 100);
    return script.empty() ? std::string(first) : fmt::format("{} {}", first, script);
  }
  const bool is_cut = comm.size() == longest_comm && first.starts_with(comm);
  return std::string(is_cut ? first.substr(0, std::min<std::size_t>(first.find(' '), 100)) : comm);
}

std::string program_name_of(pid_t pid, std::string_view comm) {
  return program_name(comm, read_file(proc_folder(pid) / "cmdline", 4096).value_or(""));
}

bool starts_programs(std::string_view command) {
  constexpr std::array tools{"make", "gmake",    "ninja",     "cmake",    "ctest", "xargs",
                             "find", "parallel", "cargo",     "go",       "gcc",   "g++",
                             "cc",   "c++",      "snakemake", "configure"};
  const std::string_view name = last_part_of(command);
  return is_among(name, shell_names) || name.ends_with(".sh") ||
         std::ranges::count(tools, name) > 0;
}

}  // namespace jobwatt::measure
