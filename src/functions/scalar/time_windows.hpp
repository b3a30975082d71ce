#pragma once

#include <string_view>

// The internal functions that the analyzer rewrites `window`, `session_window` and `window_time` into.
namespace tenon {

/// (time, slide, offset): the BIGINT index of the last window that starts at or before `time`. The window i starts at
/// `offset + i * slide`, in microseconds.
inline constexpr std::string_view kWindowIndexFunction = "(window_index)";
/// (index, slide, offset, duration, a constant of the type of the times): the struct of the window's start and end.
inline constexpr std::string_view kWindowBoundsFunction = "(window_bounds)";
/// (end): the last microsecond before it.
inline constexpr std::string_view kWindowTimeFunction = "(window_time)";
/// An aggregate of (start, end), over a frame that is sorted by start: the start of the last session of overlapping
/// intervals.
inline constexpr std::string_view kSessionStartFunction = "(session_start)";

}  // namespace tenon
