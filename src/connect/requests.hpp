#pragma once

#include "connect/client_session.hpp"

namespace tenon::connect {

// The handlers of the requests that concern one session's queries and settings.

void execute_plan(const proto::Plan& plan, ClientSession& session, Operation& operation);
void analyze_plan(const proto::AnalyzePlanRequest& request, ClientSession& session,
                  proto::AnalyzePlanResponse& response);
void handle_config_request(const proto::ConfigRequest& request, ClientSession& session,
                           proto::ConfigResponse& response);

}  // namespace tenon::connect
