#pragma once

#include <functional>
#include <string_view>

#include "views/control/control.hpp"

namespace jobwatt::views {

/// Takes commands from a person, and prints what came of them.
struct Console {
  std::function<Answers(const markers::ControlCommand&)> send;
  std::function<void(std::string_view)> print;

  /// Throws Error unless every node answered and the command concerned a worker.
  void handle_command(std::string_view text) const;
  /// A line at a time from standard input, with a prompt on a terminal. False if one failed.
  bool converse() const;
};

}  // namespace jobwatt::views
