#pragma once

#include <cstddef>
#include <type_traits>

// Compiles a plain loop for each SIMD instruction set, and dispatches to the one that the CPU supports. Loops that no
// compiler auto-vectorizes use Highway instead.

namespace tenon {

#if defined(__x86_64__)

template <class Loop>
[[gnu::target("avx2,bmi,bmi2"), gnu::flatten]] auto run_with_avx2(Loop loop) {
  return loop();
}

template <class Loop>
[[gnu::target("avx512bw,avx512dq,avx512vl,bmi,bmi2"), gnu::flatten]] auto run_with_avx512(Loop loop) {
  return loop();
}

/// `loop` should capture by value, or the compiler must assume that its stores change what it captured.
template <class Loop>
auto run_vectorized(Loop loop) {
  if (__builtin_cpu_supports("avx512vl")) return run_with_avx512(loop);
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? run_with_avx2(loop) : loop();
}

#else

template <class Loop>
auto run_vectorized(Loop loop) {
  return loop();
}

#endif

/// `out[i] = body(in[i]...)` for each i below `count`.
template <class Out, class Body, class... In>
void transform_all(Out* out, std::size_t count, Body body, const In*... in) {
  run_vectorized([=] {
    for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<Out>(body(in[i]...));
  });
}

/// Like transform_all, for a `body(out[i], in[i]...)` that stores its result and returns an error flag. Returns whether
/// any flag was set.
template <class Out, class Body, class... In>
bool transform_checked(Out* out, std::size_t count, Body body, const In*... in) {
  return run_vectorized([=] {
    std::conditional_t<std::is_integral_v<Out> && sizeof(Out) <= sizeof(long), Out, int> flags = 0;
    for (std::size_t i = 0; i < count; ++i) flags |= body(out[i], in[i]...);
    return flags != 0;
  });
}

}  // namespace tenon
