/* The C fixture, and what the tests of pier.hpp add to it. Each test makes loops of its own with
 * the fixture's allocator, so the fixture finds their leaks. */
#ifndef TEST_CPP_SUPPORT_HPP
#define TEST_CPP_SUPPORT_HPP

#include <pier.hpp>

#include <cstdio>
#include <cstdlib>
#include <stdexcept>

extern "C" {
#include "children.h"
#if TEST_TLS
#include "certificates.h"
#endif
}

/* cmocka casts a condition to an integer, which an explicit conversion to bool does not allow. */
#undef assert_true
#undef assert_false
#define assert_true(condition)                                                                     \
    _assert_true(static_cast<bool>(condition), #condition, __FILE__, __LINE__)
#define assert_false(condition) assert_true(!(condition))

using namespace std::chrono_literals;

inline pier::loop new_loop()
{
    return pier::loop({.allocator = &counting_allocator, .host = os_sim_host()});
}

/* Defines a test that is a task, with a loop that is called `home`. */
#define TASK_TEST(name)                                                                            \
    static pier::task<> name##_task(pier::loop &home);                                             \
    TEST(name)                                                                                     \
    {                                                                                              \
        pier::loop home = new_loop();                                                              \
        home.run(name##_task(home).timeout(60s));                                                  \
    }                                                                                              \
    static pier::task<> name##_task([[maybe_unused]] pier::loop &home)

/* Asserts that a statement throws a pier::error with this status. */
#define assert_fails(expected, ...)                                                                \
    do {                                                                                           \
        pier_status thrown = PIER_OK;                                                              \
        try {                                                                                      \
            __VA_ARGS__;                                                                           \
        } catch (const pier::error &failure) {                                                     \
            thrown = failure.status();                                                             \
        }                                                                                          \
        assert_status(thrown, expected);                                                           \
    } while (0)

/* Asserts that a statement throws a std::logic_error with this text. */
#define assert_throws(expected, ...)                                                               \
    do {                                                                                           \
        std::string thrown = "nothing";                                                            \
        try {                                                                                      \
            __VA_ARGS__;                                                                           \
        } catch (const std::logic_error &failure) {                                                \
            thrown = failure.what();                                                               \
        }                                                                                          \
        assert_string_equal(thrown.c_str(), expected);                                             \
    } while (0)

#define assert_text(actual, expected) assert_string_equal(std::string(actual).c_str(), expected)

/* Counts the objects that are alive, to show that destructors run exactly once. */
struct tracked {
    static inline std::atomic<int> alive = 0;

    tracked() noexcept
    {
        alive++;
    }
    tracked(const tracked &) noexcept : tracked()
    {
    }
    ~tracked()
    {
        alive--;
    }
};

/* Waits until every close that has started has finished, and gives the number of open handles. */
inline pier::task<uint64_t> count_handles(pier::loop_ref home, uint64_t expected)
{
    for (int tries = 0; tries < 5000 && home.stats().handles != expected; tries++)
        co_await pier::sleep(home, 1ms);
    co_return home.stats().handles;
}

#define assert_handles(home, expected)                                                             \
    do {                                                                                           \
        const uint64_t counted = co_await count_handles(home, expected);                           \
        assert_int_equal(counted, expected);                                                       \
    } while (0)

#endif
