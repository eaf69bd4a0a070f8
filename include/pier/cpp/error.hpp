/** @file
 * C++: statuses as error codes and exceptions, and the result of a non-throwing operation. */
#ifndef PIER_CPP_ERROR_HPP
#define PIER_CPP_ERROR_HPP

#include <pier.h>

#include <exception>
#include <optional>
#include <string>
#include <system_error>
#include <type_traits>
#include <utility>
#include <variant>

/** The C++ interface of pier. */
namespace pier
{
namespace detail
{

struct equivalence {
    pier_status status;
    std::errc condition;
};

inline constexpr equivalence equivalences[] = {
    {PIER_CANCELLED, std::errc::operation_canceled},
    {PIER_TIMED_OUT, std::errc::timed_out},
    {PIER_INVALID, std::errc::invalid_argument},
    {PIER_UNSUPPORTED, std::errc::not_supported},
    {PIER_QUEUE_FULL, std::errc::no_buffer_space},
    {PIER_NO_MEMORY, std::errc::not_enough_memory},
    {PIER_NO_DESCRIPTORS, std::errc::too_many_files_open},
    {PIER_NO_THREADS, std::errc::resource_unavailable_try_again},
    {PIER_DENIED, std::errc::permission_denied},
    {PIER_ADDRESS_IN_USE, std::errc::address_in_use},
    {PIER_ADDRESS_UNAVAILABLE, std::errc::address_not_available},
    {PIER_REFUSED, std::errc::connection_refused},
    {PIER_RESET, std::errc::connection_reset},
    {PIER_UNREACHABLE, std::errc::host_unreachable},
    {PIER_NO_RESPONSE, std::errc::timed_out},
    {PIER_NOT_FOUND, std::errc::no_such_file_or_directory},
    {PIER_EXISTS, std::errc::file_exists},
    {PIER_IS_DIRECTORY, std::errc::is_a_directory},
    {PIER_BUSY, std::errc::device_or_resource_busy},
    {PIER_READ_ONLY, std::errc::read_only_file_system},
    {PIER_NO_SPACE, std::errc::no_space_on_device},
    {PIER_IO_ERROR, std::errc::io_error},
    {PIER_NOT_DIRECTORY, std::errc::not_a_directory},
    {PIER_NOT_EMPTY, std::errc::directory_not_empty},
    {PIER_CROSS_DEVICE, std::errc::cross_device_link},
    {PIER_NO_PROGRAM, std::errc::no_such_file_or_directory},
    {PIER_NOT_EXECUTABLE, std::errc::executable_format_error},
    {PIER_NOT_A_TERMINAL, std::errc::inappropriate_io_control_operation},
};

class status_category final : public std::error_category
{
  public:
    const char *name() const noexcept override { return "pier"; }
    std::string message(int status) const override { return pier_status_message(status); }

    std::error_condition default_error_condition(int status) const noexcept override
    {
        for (const equivalence &each : equivalences) {
            if (each.status == status)
                return each.condition;
        }
        return status == PIER_OK ? std::error_condition() : std::error_condition(status, *this);
    }
};

/* The type that stands for T where a value is needed, as in a tuple. */
template <class T> using value_of = std::conditional_t<std::is_void_v<T>, std::monostate, T>;

} // namespace detail

/** Returns the category of pier's error codes, in which a code's value is a pier_status.
 *
 * A code compares equal to the std::errc that has the same meaning, if there is one. */
inline const std::error_category &category() noexcept
{
    static const detail::status_category instance;
    return instance;
}

/** Returns a status as an error code. */
inline std::error_code make_error_code(pier_status status) noexcept
{
    return {status, category()};
}

/** The exception that reports a failure of pier. */
class error : public std::system_error
{
  public:
    /** Creates the exception for a negative status, and for the OS's code if there is one. */
    explicit error(pier_status status, int32_t os_error = 0)
        : system_error(make_error_code(status)), os_error_(os_error)
    {
    }

    /** Creates the exception with a text that what() puts before the status's message. */
    error(pier_status status, int32_t os_error, const char *context)
        : system_error(make_error_code(status), context), os_error_(os_error)
    {
    }

    /** Returns the status. */
    pier_status status() const noexcept { return code().value(); }
    /** Returns the errno value or Windows error code that caused the failure, or 0. */
    int32_t os_error() const noexcept { return os_error_; }

    /** Returns one line with the status and the OS's own message. See pier_format_result(). */
    std::string describe() const
    {
        pier_result failure{};
        failure.status = status();
        failure.os_error = os_error_;
        char line[PIER_LINE_SIZE];
        return pier_format_result(&failure, line, sizeof line);
    }

  private:
    int32_t os_error_;
};

/** The outcome of an operation: either a value of type T, or a failure.
 *
 * A result owns its value. If the value is a handle that nobody takes, the result closes it. */
template <class T = void> class [[nodiscard]] result
{
  public:
    /** Creates a success. The value of a `result<void>` is std::monostate. */
    result(std::in_place_t, detail::value_of<T> value, uint64_t bytes = 0)
        : value_(std::move(value)), bytes_(bytes)
    {
    }

    /** Creates a failure, whose status must be negative. */
    explicit result(pier_status status, int32_t os_error = 0, uint64_t bytes = 0) noexcept
        : status_(status), os_error_(os_error), bytes_(bytes)
    {
    }

    /** Returns whether the operation succeeded. */
    explicit operator bool() const noexcept { return value_.has_value(); }
    /** Returns PIER_OK, or the reason for the failure. */
    pier_status status() const noexcept { return status_; }
    /** Returns the status as an error code. */
    std::error_code code() const noexcept { return make_error_code(status_); }
    /** Returns the errno value or Windows error code that caused the failure, or 0. */
    int32_t os_error() const noexcept { return os_error_; }
    /** Returns the number of bytes that were read or written, also after a failure. */
    uint64_t bytes() const noexcept { return bytes_; }

    /** Returns a reference to the value, or throws the failure as a pier::error. */
    detail::value_of<T> &value() &
    {
        if (!value_)
            throw error(status_, os_error_);
        return *value_;
    }

    /** Returns a const reference to the value, or throws the failure as a pier::error. */
    const detail::value_of<T> &value() const & { return const_cast<result *>(this)->value(); }
    /** Moves the value out, or throws the failure as a pier::error. */
    T value() && { return static_cast<T>(std::move(value())); }
    /** Is the same as value(). */
    detail::value_of<T> &operator*() { return value(); }
    /** Gives access to the members of value(). */
    detail::value_of<T> *operator->() { return &value(); }
    /** Is the same as value(). */
    const detail::value_of<T> &operator*() const { return value(); }
    /** Gives access to the members of value(). */
    const detail::value_of<T> *operator->() const { return &value(); }

  private:
    std::optional<detail::value_of<T>> value_;
    pier_status status_ = PIER_OK;
    int32_t os_error_ = 0;
    uint64_t bytes_ = 0;
};

namespace detail
{

/* Throws if a function that has no callback failed. */
inline void check(int64_t status)
{
    if (status < 0)
        throw error(static_cast<pier_status>(status));
}

/* Returns the status of a pier::error, or PIER_OK for any other exception. */
inline pier_status status_of(const std::exception_ptr &exception) noexcept
{
    try {
        std::rethrow_exception(exception);
    } catch (const error &failure) {
        return failure.status();
    } catch (...) {
        return PIER_OK;
    }
}

} // namespace detail
} // namespace pier

#endif
