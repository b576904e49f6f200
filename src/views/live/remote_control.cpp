#include "views/live/remote_control.hpp"

#include "views/live/view_json.hpp"

namespace jobwatt::views::live {

Answers send_order(Client& server, const markers::ControlCommand& order, Nanos timeout) {
  const std::string request = to_json_text(ControlRequest{order.text(), to_seconds(timeout)});
  return from_json_text<Answers>(
      server.post(server.run_route() + "/control", request, timeout + 10s));
}

}  // namespace jobwatt::views::live
