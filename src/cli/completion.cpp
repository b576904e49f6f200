#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cli/manual.hpp"

namespace jobwatt::cli {
namespace {

/// Arms of a shell's `case` on "COMMAND:PREVIOUS:CURRENT" that set `offers`. Where none does, the
/// word is a file's name.
std::string completion_cases(const std::vector<Command>& commands) {
  std::map<std::string, std::set<std::string>> next_words;
  std::string cases;
  // Commands of two words come later in the list, and must be tried first.
  for (auto left = commands.size(); left > 0; --left) {
    const Command& command = commands[left - 1];
    if (command.summary.empty()) continue;
    const std::vector<std::string_view> words = split(command.name, ' ');
    next_words[""].emplace(words.front());
    if (words.size() > 1) next_words[std::string(words.front())].emplace(words.back());

    std::vector<Option> flags = command.options;
    for (const SettingSpec* spec : command.offered_settings()) flags.push_back(flag_of(*spec));
    std::vector<std::string> names{"--help", "--config"};
    for (const Option& flag : flags) {
      if (!flag.help.empty()) names.push_back("--" + flag.name);
      if (flag.choices.empty()) continue;
      cases += fmt::format("    '{} '*:--{}:*) offers='{}' ;;\n", command.name, flag.name,
                           join(flag.choices, " "));
    }
    cases += fmt::format("    '{} '*:-*) offers='{}' ;;\n", command.name, join(names, " "));
  }
  for (const auto& [first, words] : next_words) {
    cases += fmt::format("    '{}':*) offers='{}' ;;\n", first.empty() ? "" : first + ' ',
                         fmt::join(words, " "));
  }
  return cases;
}

}  // namespace

std::string bash_completion(const std::vector<Command>& commands) {
  return fmt::format(R"sh(_jobwatt() {{
  local before= word offers=
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do before+="${{word//:/}} "; done
  case $before:${{3//:/}}:${{2//:/}} in
    *' -- ':*) compopt -o default; COMPREPLY=($(compgen -c -- "$2")); return ;;
    *' -- '*) ;;
{}  esac
  COMPREPLY=($(compgen -W "$offers" -- "$2"))
}}
complete -o default -F _jobwatt jobwatt
)sh",
                     completion_cases(commands));
}

std::string zsh_completion(const std::vector<Command>& commands) {
  return fmt::format(R"sh(#compdef jobwatt
local before= word offers= separator=${{words[(i)--]}}
if (( separator < CURRENT )); then
  shift $separator words
  (( CURRENT -= separator ))
  _normal
  return
fi
(( CURRENT > 2 )) && for word in "${{(@)words[2,CURRENT-1]}}"; do before+="${{word//:/}} "; done
case $before:${{words[CURRENT-1]//:/}}:${{words[CURRENT]//:/}} in
{}esac
if [[ -n $offers ]]; then compadd -- ${{=offers}}; else _files; fi
)sh",
                     completion_cases(commands));
}

}  // namespace jobwatt::cli
