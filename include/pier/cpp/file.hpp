/** @file
 * C++: open files, directories and watches. */
#ifndef PIER_CPP_FILE_HPP
#define PIER_CPP_FILE_HPP

#include <pier/cpp/operation.hpp>

namespace pier
{

/** A time to give to a file: any time of std::chrono::system_clock, or std::nullopt for no change.
 */
using file_time = std::optional<instant<std::chrono::system_clock>>;

namespace detail
{

inline int64_t time_or_keep(const file_time &time) noexcept
{
    return time ? time->count() : PIER_KEEP_TIME;
}

inline constexpr converter<pier_stat> to_stat{
    [](context &, const pier_result &from) { return *from.stat; }};

inline list<pier_entry> copy_entries(context &, const pier_result &from)
{
    return copy_named_list(from.loop, from.entries, from.count, &pier_entry::name);
}

inline list<pier_change> copy_changes(context &, const pier_result &from)
{
    return copy_named_list(from.loop, from.changes, from.count, &pier_change::path);
}

/* Calls pier_file_open() or pier_file_load() for a path beneath a directory. */
template <auto Start, class Argument>
pier_op start_beneath(pier_dir *root, pier_loop *raw, const char *path, Argument argument,
                      uint32_t mode, pier_cb *cb, void *user)
{
    const pier_file_opts opts{sizeof opts, mode, nullptr, root};
    return root ? Start(raw, path, argument, &opts, cb, user) : pier_op{PIER_INVALID};
}

} // namespace detail

/** An open file. */
class file : public handle<pier_file, pier_file_close>
{
  public:
    using handle::handle;

    /** Opens a file with PIER_FILE_ flags. See pier_file_open(). */
    static operation<file> open(const loop_ref &home, std::string_view path, uint32_t flags,
                                pier_file_opts opts = {})
    {
        return detail::on_loop(detail::to_handle<file, &pier_result::file>, home, pier_file_open,
                               path, flags, opts);
    }

    /** Gives the contents of a file of at most `limit` bytes. See pier_file_load(). */
    static operation<buf> load(const loop_ref &home, std::string_view path, size_t limit,
                               pier_file_opts opts = {})
    {
        return detail::on_loop<buf>({detail::retain_buf}, home, pier_file_load, path, limit, opts);
    }

    /** Takes over a native file. See pier_adopt_file(). */
    static file adopt(const loop_ref &home, pier_native native, uint32_t flags)
    {
        return detail::open_handle<file>(home, pier_adopt_file, native, flags);
    }

    /** Gives the number of bytes read, which is 0 at the end. See pier_file_read(). */
    operation<size_t> read(space into, uint64_t offset) const
    {
        return detail::on_handle(detail::to_size_or_end, *this, pier_file_read, into.data(),
                                 into.size(), offset);
    }

    /** Reads into several pieces of memory, as read() does. See pier_file_readv(). */
    operation<size_t> readv(std::span<const pier_space> pieces, uint64_t offset) const
    {
        return detail::on_handle(detail::to_size_or_end, *this, pier_file_readv, pieces,
                                 pieces.size(), offset);
    }

    /** Writes bytes at an offset. See pier_file_write(). */
    operation<> write(bytes data, uint64_t offset) const
    {
        return act(pier_file_write, data, data.size(), offset);
    }
    /** Writes a buffer at an offset. See pier_file_write_buf(). */
    operation<> write(const buf &data, uint64_t offset) const
    {
        return act(pier_file_write_buf, data, offset);
    }
    /** Writes several pieces of memory at an offset. See pier_file_writev(). */
    operation<> writev(std::span<const pier_bytes> pieces, uint64_t offset) const
    {
        return act(pier_file_writev, pieces, pieces.size(), offset);
    }
    /** Writes bytes at the end. See pier_file_append(). */
    operation<> append(bytes data) const { return act(pier_file_append, data, data.size()); }
    /** Writes a buffer at the end. See pier_file_append_buf(). */
    operation<> append(const buf &data) const { return act(pier_file_append_buf, data); }
    /** Gives the file's metadata. See pier_file_stat(). */
    operation<pier_stat> stat() const
    {
        return detail::on_handle(detail::to_stat, *this, pier_file_stat);
    }
    /** Sets the file's size. See pier_file_truncate(). */
    operation<> truncate(uint64_t size) const { return act(pier_file_truncate, size); }
    /** Writes the contents and the metadata to the disk. See pier_file_sync(). */
    operation<> sync() const { return act(pier_file_sync); }
    /** Writes the contents to the disk. See pier_file_sync_data(). */
    operation<> sync_data() const { return act(pier_file_sync_data); }
    /** Sets the permission bits. See pier_file_chmod(). */
    operation<> chmod(uint32_t mode) const { return act(pier_file_chmod, mode); }
    /** Sets the owner and the group. See pier_file_chown(). */
    operation<> chown(uint32_t user_id, uint32_t group_id) const
    {
        return act(pier_file_chown, user_id, group_id);
    }

    /** Sets the access time and the modification time. See pier_file_set_times(). */
    operation<> set_times(file_time accessed, file_time modified) const
    {
        return act(pier_file_set_times, detail::time_or_keep(accessed),
                   detail::time_or_keep(modified));
    }

    /** Waits for a lock with a PIER_LOCK_ mode. See pier_file_lock(). */
    operation<> lock(uint32_t mode = PIER_LOCK_EXCLUSIVE) const
    {
        return act(pier_file_lock, mode);
    }
    /** Releases the lock. See pier_file_unlock(). */
    operation<> unlock() const { return act(pier_file_unlock); }

    /** Closes the file, which makes this object empty. See pier_file_close(). */
    operation<> close()
    {
        return detail::on_handle(detail::to_nothing, std::move(*this), pier_file_close);
    }

  private:
    template <class Start, class... Args>
    operation<> act(Start *function, const Args &...arguments) const
    {
        return detail::on_handle(detail::to_nothing, *this, function, arguments...);
    }
};

/** An open directory. */
class dir : public handle<pier_dir, pier_dir_close>
{
  public:
    using handle::handle;

    /** Opens a directory. See pier_dir_open(). */
    static operation<dir> open(const loop_ref &home, std::string_view path)
    {
        return detail::on_loop(detail::to_handle<dir, &pier_result::dir>, home, pier_dir_open,
                               path);
    }

    /** Opens a directory beneath this one. See pier_dir_open_dir(). */
    operation<dir> open_dir(std::string_view path) const
    {
        return detail::on_handle(detail::to_handle<dir, &pier_result::dir>, *this,
                                 pier_dir_open_dir, path);
    }

    /** Opens a file beneath this directory. See pier_file_open() and pier_file_opts.dir. */
    operation<file> open_file(std::string_view path, uint32_t flags, uint32_t mode = 0) const
    {
        return detail::on_handle(detail::to_handle<file, &pier_result::file>, *this,
                                 &detail::start_beneath<pier_file_open, uint32_t>, loop(), path,
                                 flags, mode);
    }

    /** Gives the contents of a file beneath this directory. See pier_file_load(). */
    operation<buf> load(std::string_view path, size_t limit) const
    {
        return detail::on_handle<buf>({detail::retain_buf}, *this,
                                      &detail::start_beneath<pier_file_load, size_t>, loop(), path,
                                      limit, 0U);
    }

    /** Gives the next entries, or an empty list at the end. See pier_dir_read(). */
    operation<list<pier_entry>> read() const
    {
        return detail::on_handle<list<pier_entry>>({detail::copy_entries, PIER_END}, *this,
                                                   pier_dir_read);
    }

    /** Gives the metadata of a name beneath this directory, or its own. See pier_dir_stat(). */
    operation<pier_stat> stat(std::string_view path = ".") const
    {
        return detail::on_handle(detail::to_stat, *this, pier_dir_stat, path);
    }
    /** Writes the directory's entries to the disk. See pier_dir_sync(). */
    operation<> sync() const { return detail::on_handle(detail::to_nothing, *this, pier_dir_sync); }
    /** Creates a directory beneath this one. See pier_dir_mkdir(). */
    operation<> mkdir(std::string_view path, uint32_t mode = 0) const
    {
        return detail::on_handle(detail::to_nothing, *this, pier_dir_mkdir, path, mode);
    }
    /** Removes an empty directory beneath this one. See pier_dir_rmdir(). */
    operation<> rmdir(std::string_view path) const
    {
        return detail::on_handle(detail::to_nothing, *this, pier_dir_rmdir, path);
    }
    /** Removes a file or a symbolic link beneath this directory. See pier_dir_unlink(). */
    operation<> unlink(std::string_view path) const
    {
        return detail::on_handle(detail::to_nothing, *this, pier_dir_unlink, path);
    }
    /** Renames a file or a directory beneath this directory. See pier_dir_rename(). */
    operation<> rename(std::string_view from, std::string_view to, uint32_t flags = 0) const
    {
        return detail::on_handle(detail::to_nothing, *this, pier_dir_rename, from, to, flags);
    }
    /** Sets the permission bits. See pier_dir_chmod(). */
    operation<> chmod(uint32_t mode) const
    {
        return detail::on_handle(detail::to_nothing, *this, pier_dir_chmod, mode);
    }
    /** Sets the owner and the group. See pier_dir_chown(). */
    operation<> chown(uint32_t user_id, uint32_t group_id) const
    {
        return detail::on_handle(detail::to_nothing, *this, pier_dir_chown, user_id, group_id);
    }

    /** Sets the access time and the modification time. See pier_dir_set_times(). */
    operation<> set_times(file_time accessed, file_time modified) const
    {
        return detail::on_handle(detail::to_nothing, *this, pier_dir_set_times,
                                 detail::time_or_keep(accessed), detail::time_or_keep(modified));
    }

    /** Closes the directory, which makes this object empty. See pier_dir_close(). */
    operation<> close()
    {
        return detail::on_handle(detail::to_nothing, std::move(*this), pier_dir_close);
    }
};

/** A watch on a file or a directory. */
class watch : public handle<pier_watch, pier_watch_close>
{
  public:
    using handle::handle;

    /** Starts to watch a path. See pier_watch_open(). */
    static operation<watch> open(const loop_ref &home, std::string_view path,
                                 pier_watch_opts opts = {})
    {
        return detail::on_loop(detail::to_handle<watch, &pier_result::watch>, home, pier_watch_open,
                               path, opts);
    }

    /** Gives the next changes, or an empty list if the watch has ended. See pier_watch_read(). */
    operation<list<pier_change>> read() const
    {
        return detail::on_handle<list<pier_change>>({detail::copy_changes, PIER_END}, *this,
                                                    pier_watch_read);
    }

    /** Closes the watch, which makes this object empty. See pier_watch_close(). */
    operation<> close()
    {
        return detail::on_handle(detail::to_nothing, std::move(*this), pier_watch_close);
    }
};

} // namespace pier

#endif
