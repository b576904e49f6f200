#pragma once

#include "views/control/control.hpp"
#include "views/live/client.hpp"

namespace jobwatt::views::live {

/// Has a server pass an order on to its run, and waits for the answers. Throws Error.
Answers send_order(Client& server, const markers::ControlCommand& order, Nanos timeout);

}  // namespace jobwatt::views::live
