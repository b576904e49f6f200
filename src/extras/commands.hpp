#pragma once

#include "cli/command.hpp"

namespace jobwatt {

Command export_command();
Command import_command();

}  // namespace jobwatt
