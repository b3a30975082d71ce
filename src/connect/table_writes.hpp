#pragma once

#include "connect/protocol.hpp"
#include "tenon/dataframe.hpp"

namespace tenon::connect {

/// Runs save, saveAsTable or insertInto. `input` is the translation of the message's.
void run_dataframe_writer(const proto::WriteOperation& message, const DataFrame& input);

}  // namespace tenon::connect
