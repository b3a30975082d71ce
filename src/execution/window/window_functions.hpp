#pragma once

#include "execution/window/window_rows.hpp"
#include "plan/plan.hpp"

namespace tenon {

/// Returns whether `call` is a ranking function, which has no arguments and no frame.
inline bool is_ranking(const plan::WindowCall& call) { return call.kind <= plan::WindowCall::Kind::Ntile; }
/// Returns whether the result of `call` depends on `WindowRows::peer_starts`.
bool depends_on_peers(const plan::WindowCall& call);

/// Runs on `rows.settings.thread_count` threads, even for one partition.
WindowColumn evaluate_window_call(const plan::WindowCall& call, std::span<const SortKey> order, const WindowRows& rows);

}  // namespace tenon
