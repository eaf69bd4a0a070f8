/** @file
 * C++: conversions between std::chrono and pier_time. */
#ifndef PIER_CPP_TIME_HPP
#define PIER_CPP_TIME_HPP

#include <pier/base.h>

#include <chrono>
#include <ratio>
#include <type_traits>
#include <utility>

namespace pier
{

/** The monotonic clock of pier_now(). Each loop has its own time, so call loop_ref::now(). */
struct clock {
    using duration = std::chrono::nanoseconds; /**< The unit of the clock. */
};

/** A time on the clock of a loop. */
using time_point = std::chrono::time_point<clock>;

namespace detail
{

constexpr pier_time round_up(long double nanoseconds) noexcept
{
    if (!(nanoseconds < 0x1p63L - 1)) /* also true for NaN */
        return PIER_FOREVER;
    if (nanoseconds <= -0x1p63L)
        return INT64_MIN;
    auto whole = static_cast<pier_time>(nanoseconds);
    return static_cast<long double>(whole) < nanoseconds ? whole + 1 : whole;
}

} // namespace detail

/** Converts a duration to nanoseconds, for example for a field of an option struct.
 *
 * The value is rounded up, so that no timer is early. A duration that is too long, or is not a
 * number, becomes PIER_FOREVER. A duration that is too far below zero becomes INT64_MIN. */
template <class Rep, class Period>
constexpr pier_time to_time(std::chrono::duration<Rep, Period> time) noexcept
{
    using scale = std::ratio_divide<Period, std::nano>;
    if constexpr (std::is_integral_v<Rep> && scale::den == 1) {
        if (std::cmp_greater(time.count(), INT64_MAX / scale::num))
            return PIER_FOREVER;
        if (std::cmp_less(time.count(), INT64_MIN / scale::num))
            return INT64_MIN;
        return static_cast<pier_time>(time.count()) * scale::num;
    } else {
        return detail::round_up(static_cast<long double>(time.count()) * scale::num / scale::den);
    }
}

/** A parameter that accepts any std::chrono::duration, and converts it as to_time() does. */
class duration
{
  public:
    /** Converts a duration. */
    template <class Rep, class Period>
    constexpr duration(std::chrono::duration<Rep, Period> time) noexcept : count_(to_time(time))
    {
    }

    /** Returns the number of nanoseconds. */
    constexpr pier_time count() const noexcept { return count_; }

  private:
    pier_time count_;
};

/** A parameter that accepts a time of `Clock` in any unit, and converts it as to_time() does. */
template <class Clock> class instant : public duration
{
  public:
    /** Converts a time. */
    template <class Unit>
    constexpr instant(std::chrono::time_point<Clock, Unit> time) noexcept
        : duration(time.time_since_epoch())
    {
    }
};

/** The duration that never ends. */
inline constexpr std::chrono::nanoseconds forever{PIER_FOREVER};

} // namespace pier

#endif
