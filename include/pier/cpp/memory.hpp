/** @file
 * C++: views of the caller's memory, and the values that live in a loop's pooled buffers. */
#ifndef PIER_CPP_MEMORY_HPP
#define PIER_CPP_MEMORY_HPP

#include <pier/cpp/handle.hpp>

#include <cstring>
#include <new>

namespace pier
{
namespace detail
{

template <class R>
using element_of = std::remove_pointer_t<decltype(std::data(std::declval<R &>()))>;

template <class T>
concept character = std::is_same_v<T, char> || std::is_same_v<T, char8_t>;

/* Contiguous memory whose elements are bytes or characters. */
template <class R>
concept byte_range = sizeof(element_of<R>) == 1 && std::is_trivial_v<element_of<R>>;

/* Whether the memory outlasts the expression. R is the type that a forwarding reference deduces. */
template <class R>
inline constexpr bool is_lasting =
    std::is_lvalue_reference_v<R> || std::ranges::enable_borrowed_range<std::remove_cv_t<R>>;

template <class R>
inline constexpr bool is_character_array =
    std::is_array_v<std::remove_reference_t<R>> &&character<std::remove_cv_t<element_of<R>>>;

template <class R>
concept readable_range = byte_range<R> && !is_character_array<R>;

template <class R>
concept writable_range = byte_range<R> && is_lasting<R> && !std::is_const_v<element_of<R>>;

template <class P>
concept c_string = std::is_same_v<P, const char *> || std::is_same_v<P, char *>;

} // namespace detail

/** A parameter that accepts bytes to write: a string, a view, a span, an array or a vector.
 *
 * The memory is borrowed until the operation has completed. A temporary string or container would
 * not last that long, so the operation copies it into a pooled buffer. */
class bytes
{
  public:
    /** Refers to a contiguous range of bytes or characters. */
    template <detail::readable_range R> // NOLINTNEXTLINE(bugprone-forwarding-*): R is a range
    bytes(R &&range) noexcept
        : data_(std::data(range)), size_(std::size(range)), is_temporary_(!detail::is_lasting<R>)
    {
    }

    /** Refers to a string literal, without its final NUL. Other NULs are kept. */
    template <detail::character Char, size_t N>
    bytes(const Char (&literal)[N]) noexcept : data_(literal), size_(literal[N - 1] ? N : N - 1)
    {
    }

    /** A writable array may hold a string or data. Pass a std::string_view or a std::span. */
    template <size_t N> bytes(char (&array)[N]) = delete;

    /** Refers to a C string, without its NUL. A null pointer is an empty string. */
    template <detail::c_string P>
    bytes(const P &text) noexcept : data_(text), size_(text ? std::strlen(text) : 0)
    {
    }

    /** Returns the first byte. */
    const void *data() const noexcept { return data_; }
    /** Returns the number of bytes. */
    size_t size() const noexcept { return size_; }
    /** Returns whether the memory belongs to a temporary object. */
    bool is_temporary() const noexcept { return is_temporary_; }

  private:
    const void *data_;
    size_t size_;
    bool is_temporary_ = false;
};

/** A parameter that accepts memory to read into: a span, an array, a vector or a string.
 *
 * The memory is borrowed until the operation has completed. */
class space
{
  public:
    /** Refers to a contiguous range of writable bytes or characters. */
    template <detail::writable_range R> // NOLINTNEXTLINE(bugprone-forwarding-*): R is a range
    space(R &&range) noexcept : data_(std::data(range)), size_(std::size(range))
    {
    }

    /** Returns the first byte. */
    void *data() const noexcept { return data_; }
    /** Returns the number of bytes. */
    size_t size() const noexcept { return size_; }

  private:
    void *data_;
    size_t size_;
};

/** Owns one reference to a pooled buffer. It may outlive its loop, but stays on that thread.
 *
 * A read reports the end of a stream with an empty object, which converts to false. A buffer of
 * zero bytes, such as an empty line, converts to true. */
class buf : public owner<pier_buf, pier_buf_release>
{
  public:
    using owner::owner;

    /** Allocates `size` uninitialised bytes. See pier_buf_new(). */
    buf(const loop_ref &home, size_t size) : owner(made(pier_buf_new(home.open(), size))) {}

    /** Allocates a copy of `content`. See pier_buf_copy(). */
    static buf copy(const loop_ref &home, bytes content)
    {
        return buf(made(pier_buf_copy(home.open(), content.data(), content.size())));
    }

    /** Returns another reference to the same bytes. See pier_buf_retain(). */
    buf share() const noexcept { return buf(pier_buf_retain(get())); }

    /** Returns a buffer that shares a range of the bytes. See pier_buf_slice(). */
    buf slice(size_t offset, size_t count) const
    {
        detail::check(get() && offset <= size() && count <= size() - offset ? 0 : PIER_INVALID);
        return buf(made(pier_buf_slice(get(), offset, count)));
    }

    /** Returns the number of bytes. */
    size_t size() const noexcept { return pier_buf_size(get()); }

    /** Returns the bytes, which are valid as long as the buffer is. */
    std::span<std::byte> span() const noexcept
    {
        return {static_cast<std::byte *>(pier_buf_data(get())), size()};
    }

    /** Returns the bytes as text, which is valid as long as the buffer is. */
    std::string_view text() const noexcept
    {
        return {static_cast<const char *>(pier_buf_data(get())), size()};
    }

  private:
    static pier_buf *made(pier_buf *raw)
    {
        detail::check(raw ? PIER_OK : PIER_NO_MEMORY);
        return raw;
    }
};

/** An array that an operation delivered. It owns its items, and the text that they point to. */
template <class T> class list
{
  public:
    /** Creates an empty list. */
    list() noexcept = default;
    /** Takes the items of `other`. */
    list(list &&other) noexcept : memory_(std::move(other.memory_)), size_(other.size_)
    {
        other.size_ = 0;
    }

    /** Destroys this list's items, and takes the items of `other`. */
    list &operator=(list &&other) noexcept
    {
        list taken(std::move(other));
        std::swap(memory_, taken.memory_);
        std::swap(size_, taken.size_);
        return *this;
    }

    /** Destroys the items. */
    ~list() { std::destroy(begin(), end()); }

    /** Returns the first item. */
    T *begin() const noexcept { return static_cast<T *>(pier_buf_data(memory_.get())); }
    /** Returns the end of the items. */
    T *end() const noexcept { return begin() + size_; }
    /** Returns the number of items. */
    size_t size() const noexcept { return size_; }
    /** Returns the item at `index`, which must be less than size(). */
    T &operator[](size_t index) const noexcept { return begin()[index]; }
    /** Returns whether the list has items. A read reports the end with an empty list. */
    explicit operator bool() const noexcept { return size_ > 0; }

    /** @cond */
    /* Makes each item with `make(index)`. The memory has `extra` more bytes after the items. */
    template <class F>
    list(pier_loop *home, size_t count, size_t extra, F make)
        : memory_(pier_buf_new(home, count * sizeof(T) + extra))
    {
        detail::check(memory_ ? PIER_OK : PIER_NO_MEMORY);
        for (; size_ < count; size_++)
            new (end()) T(make(size_));
    }
    /** @endcond */

  private:
    buf memory_;
    size_t size_ = 0;
};

namespace detail
{

template <class T>
list<T> copy_list(pier_loop *home, const T *items, size_t count, size_t extra = 0)
{
    return list<T>(home, count, extra, [items](size_t index) { return items[index]; });
}

/* Copies C structs together with the string that the field `text` of each points to. */
template <class T>
list<T> copy_named_list(pier_loop *home, const T *items, size_t count, const char *T::*text)
{
    size_t extra = 0;
    for (const T &item : std::span(items, count))
        extra += std::strlen(item.*text) + 1;
    list<T> copied = copy_list(home, items, count, extra);
    auto *next = reinterpret_cast<char *>(copied.end());
    for (T &item : copied) {
        size_t size = std::strlen(item.*text) + 1;
        item.*text = static_cast<const char *>(std::memcpy(next, item.*text, size));
        next += size;
    }
    return copied;
}

/* The base of an object that lives in a pooled buffer. */
struct pooled {
    virtual ~pooled() = default;
    pier_buf *memory = nullptr;
};

struct pooled_deleter {
    void operator()(pooled *object) const noexcept
    {
        pier_buf *memory = object->memory;
        object->~pooled();
        pier_buf_release(memory);
    }
};

template <class T> using pooled_ptr = std::unique_ptr<T, pooled_deleter>;

/* Returns null if there is no memory. */
template <class T, class... Args> pooled_ptr<T> make_pooled(pier_loop *home, Args &&...arguments)
{
    size_t room = sizeof(T) + (alignof(T) > alignof(void *) ? alignof(T) : 0);
    buf memory(pier_buf_new(home, room));
    if (!memory)
        return nullptr;
    void *place = pier_buf_data(memory.get());
    std::align(alignof(T), sizeof(T), place, room);
    pooled_ptr<T> made(new (place) T(std::forward<Args>(arguments)...));
    made->memory = memory.release();
    return made;
}

} // namespace detail
} // namespace pier

#endif
