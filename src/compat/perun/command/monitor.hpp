#pragma once

#include "compat/perun/command/arguments.hpp"

namespace jobwatt::compat::perun {

/// `perun monitor`. It ends this process as the application ended, and throws only before that has
/// started.
[[noreturn]] void monitor(const Arguments& arguments, const Configuration& configuration);

/// For `@perun.perun`: measures the parent, with which it talks on standard input and output. The
/// operands are the function's name and how many calls were measured before.
void attach(const Arguments& arguments, const Configuration& configuration);

}  // namespace jobwatt::compat::perun
