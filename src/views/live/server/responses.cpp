#include "views/live/server/responses.hpp"

#include "views/live/run_source.hpp"
#include "views/live/view_json.hpp"

namespace jobwatt::views::live {

http::Response response_with(std::string body, std::string_view content_type, int status) {
  http::Response response{status,
                          content_type,
                          std::make_shared<const std::string>(std::move(body)),
                          {{"Cache-Control", "no-store"},
                           {"X-Content-Type-Options", "nosniff"},
                           {"Cross-Origin-Resource-Policy", "same-origin"}}};
  if (content_type.starts_with("text/html")) {
    response.fields.emplace_back("Referrer-Policy", "same-origin");
    response.fields.emplace_back("Content-Security-Policy",
                                 "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
                                 "frame-ancestors 'none'");
  }
  if (status == 401) response.fields.emplace_back("WWW-Authenticate", R"(Bearer realm="jobwatt")");
  return response;
}

http::Response refusal_with(int status, std::string_view why) {
  return response_with(to_json_text(Refusal{std::string(why)}), json_type, status);
}

http::Response unless_it_fails(const std::function<http::Response()>& answer) try {
  return answer();
} catch (const NotFound& error) {
  return refusal_with(404, error.what());
} catch (const UsageError& error) {
  return refusal_with(400, error.what());
} catch (const std::exception& error) {
  return refusal_with(500, error.what());
}

}  // namespace jobwatt::views::live
