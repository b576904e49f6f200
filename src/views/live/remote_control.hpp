#pragma once

#include "views/control/control.hpp"
#include "views/live/client.hpp"

namespace jobwatt::live {

/// Has a server pass an order on to its run, and waits for the answers. Throws Error.
control::Answers send_order(Client& server, const control::ControlCommand& order, Nanos timeout);

}  // namespace jobwatt::live
