/** @file
 * C++: file system operations on paths. A path is UTF-8, and one that contains a NUL is refused
 * with PIER_INVALID. */
#ifndef PIER_CPP_FS_HPP
#define PIER_CPP_FS_HPP

#include <pier/cpp/file.hpp>

namespace pier
{

/** What fs::temp_file() gives. */
struct temporary_file {
    pier::file file; /**< The file, which is open for reading and writing. */
    buf path;        /**< The file's path. The caller must remove the file. */
};

namespace detail
{

inline constexpr converter<pier_volume> to_volume{
    [](context &, const pier_result &from) { return *from.volume; }};

inline temporary_file adopt_temporary(context &plan, const pier_result &from)
{
    file opened(plan.loop, from.file);
    buf path = copy_text(plan, from);
    return {std::move(opened), std::move(path)};
}

/* The C functions take NULL for the system's temporary directory. */
template <auto Start>
pier_op start_temporary(pier_loop *raw, const char *directory, const char *prefix, pier_cb *cb,
                        void *user)
{
    return Start(raw, *directory ? directory : nullptr, prefix, cb, user);
}

} // namespace detail

/** File system operations on paths. */
namespace fs
{

/** Gives the metadata of a path, following symbolic links. See pier_fs_stat(). */
inline operation<pier_stat> stat(const loop_ref &home, std::string_view path)
{
    return detail::on_loop(detail::to_stat, home, pier_fs_stat, path);
}

/** Gives the metadata of a path, without following a symbolic link. See pier_fs_lstat(). */
inline operation<pier_stat> lstat(const loop_ref &home, std::string_view path)
{
    return detail::on_loop(detail::to_stat, home, pier_fs_lstat, path);
}

/** Succeeds if this process has the PIER_MAY_ `rights` to a path. See pier_fs_access(). */
inline operation<> access(const loop_ref &home, std::string_view path, uint32_t rights = 0)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_access, path, rights);
}

/** Gives the absolute path that has no symbolic links. See pier_fs_real_path(). */
inline operation<buf> real_path(const loop_ref &home, std::string_view path)
{
    return detail::on_loop(detail::to_text, home, pier_fs_real_path, path);
}

/** Gives the size of the file system that contains a path. See pier_fs_volume(). */
inline operation<pier_volume> volume(const loop_ref &home, std::string_view path)
{
    return detail::on_loop(detail::to_volume, home, pier_fs_volume, path);
}

/** Creates a directory. See pier_fs_mkdir(). */
inline operation<> mkdir(const loop_ref &home, std::string_view path, uint32_t mode = 0,
                         uint32_t flags = 0)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_mkdir, path, mode, flags);
}

/** Removes an empty directory. See pier_fs_rmdir(). */
inline operation<> rmdir(const loop_ref &home, std::string_view path)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_rmdir, path);
}

/** Removes a file or a symbolic link. See pier_fs_unlink(). */
inline operation<> unlink(const loop_ref &home, std::string_view path)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_unlink, path);
}

/** Removes a path and everything in it. See pier_fs_remove_tree(). */
inline operation<> remove_tree(const loop_ref &home, std::string_view path)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_remove_tree, path);
}

/** Renames a file or a directory. See pier_fs_rename(). */
inline operation<> rename(const loop_ref &home, std::string_view from, std::string_view to,
                          uint32_t flags = 0)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_rename, from, to, flags);
}

/** Copies a file, and gives the size of the copy. See pier_fs_copy(). */
inline operation<uint64_t> copy(const loop_ref &home, std::string_view from, std::string_view to,
                                uint32_t flags = 0)
{
    return detail::on_loop(detail::to_field<uint64_t, &pier_result::bytes>, home, pier_fs_copy,
                           from, to, flags);
}

/** Replaces the contents of a file atomically. See pier_fs_replace(). */
inline operation<> replace(const loop_ref &home, std::string_view path, bytes data,
                           uint32_t mode = 0)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_replace, path, data, data.size(),
                           mode);
}

/** Creates a hard link. See pier_fs_link(). */
inline operation<> link(const loop_ref &home, std::string_view existing, std::string_view path)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_link, existing, path);
}

/** Creates a symbolic link. See pier_fs_symlink(). */
inline operation<> symlink(const loop_ref &home, std::string_view target, std::string_view path)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_symlink, target, path);
}

/** Creates a symbolic link or a junction. See pier_fs_symlink_with(). */
inline operation<> symlink(const loop_ref &home, std::string_view target, std::string_view path,
                           uint32_t flags)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_symlink_with, target, path, flags);
}

/** Gives the target of a symbolic link. See pier_fs_read_link(). */
inline operation<buf> read_link(const loop_ref &home, std::string_view path)
{
    return detail::on_loop(detail::to_text, home, pier_fs_read_link, path);
}

/** Sets the permission bits. See pier_fs_chmod(). */
inline operation<> chmod(const loop_ref &home, std::string_view path, uint32_t mode)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_chmod, path, mode);
}

/** Sets the owner and the group. See pier_fs_chown(). */
inline operation<> chown(const loop_ref &home, std::string_view path, uint32_t user_id,
                         uint32_t group_id, uint32_t flags = 0)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_chown, path, user_id, group_id, flags);
}

/** Sets the access time and the modification time. See pier_fs_set_times(). */
inline operation<> set_times(const loop_ref &home, std::string_view path, file_time accessed,
                             file_time modified, uint32_t flags = 0)
{
    return detail::on_loop(detail::to_nothing, home, pier_fs_set_times, path,
                           detail::time_or_keep(accessed), detail::time_or_keep(modified), flags);
}

/** Creates and opens a temporary file. See pier_fs_temp_file().
 *
 * @param directory  If it is empty, the system's temporary directory is used. */
inline operation<temporary_file> temp_file(const loop_ref &home, std::string_view directory = {},
                                           std::string_view prefix = {})
{
    return detail::on_loop<temporary_file>({detail::adopt_temporary}, home,
                                           &detail::start_temporary<pier_fs_temp_file>, directory,
                                           prefix);
}

/** Creates a temporary directory, and gives its path. See pier_fs_temp_dir().
 *
 * @param directory  If it is empty, the system's temporary directory is used. */
inline operation<buf> temp_dir(const loop_ref &home, std::string_view directory = {},
                               std::string_view prefix = {})
{
    return detail::on_loop(detail::to_text, home, &detail::start_temporary<pier_fs_temp_dir>,
                           directory, prefix);
}

} // namespace fs
} // namespace pier

#endif
