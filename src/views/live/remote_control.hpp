#pragma once

#include "views/control/control.hpp"
#include "views/live/client.hpp"

namespace jobwatt::views::live {

/// Has a server pass a command on to its run, and waits for the answers. Throws Error.
Answers send_command(Client& server, const markers::ControlCommand& command, Nanos timeout);

}  // namespace jobwatt::views::live
