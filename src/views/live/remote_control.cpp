#include "views/live/remote_control.hpp"

#include "views/live/view_json.hpp"

namespace jobwatt::views::live {

Answers send_command(Client& server, const markers::ControlCommand& command, Nanos timeout) {
  const std::string request = to_json_text(ControlRequest{command.text(), to_seconds(timeout)});
  return from_json_text<Answers>(
      server.post(server.run_route() + "/control", request, timeout + 10s));
}

}  // namespace jobwatt::views::live
