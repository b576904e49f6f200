#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/clock.hpp"
#include "settings/settings.hpp"
#include "views/control/control.hpp"
#include "views/live/target.hpp"

namespace jobwatt::views::live {

/// Whether an operand names a server rather than a folder.
bool is_url(std::string_view place);

struct Answer {
  int status = 0;
  std::string body;

  /// The server's own words for a refusal.
  std::string error_text() const;
};

/// Talks to `jobwatt serve`, over one connection that is opened again when it breaks.
class Client {
 public:
  /// `url` is the server's, or that of a view of its page. Throws UsageError.
  Client(const std::string& url, const Settings& settings, const std::string& token);
  /// With the token in JOBWATT_TOKEN.
  Client(const std::string& url, const Settings& settings);
  ~Client();

  // A `route` is what follows /api/v1, such as "/runs". These throw Error unless the status is 200.
  std::string get(const std::string& route);
  std::string post(const std::string& route, std::string_view json, Nanos timeout = 30s);

  /// Posts bytes, and throws Error only if no answer comes.
  Answer send(const std::string& route, std::string_view bytes, Nanos timeout);

  /// "/runs/ID" of the run that the URL names, or else of the server's latest. Throws Error.
  std::string run_route();

 private:
  struct Session;
  std::unique_ptr<Session> session_;
};

/// Has a server pass a command on to its run, and waits for the answers. Throws Error.
Answers send_command(Client& server, const markers::ControlCommand& command, Nanos timeout);

}  // namespace jobwatt::views::live
