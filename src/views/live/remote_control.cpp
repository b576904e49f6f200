#include "views/live/remote_control.hpp"

#include "views/live/view_json.hpp"

namespace jobwatt::live {

control::Answers send_order(Client& server, const control::Order& order, Nanos patience) {
  const std::string request = to_json_text(ControlRequest{order.text(), to_seconds(patience)});
  return from_json_text<control::Answers>(
      server.post(server.run_route() + "/control", request, patience + 10s));
}

}  // namespace jobwatt::live
