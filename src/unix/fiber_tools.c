/* Tells the sanitizers and Valgrind about fibers.
 *
 * The resumer announces both the switch to a fiber and the switch back. So suspending needs no
 * code here, and each function returns in the ThreadSanitizer fiber that called it. */
#include "unix/fiber_tools.h"

#include "base/builtins.h"
#include "base/memory.h"

/* Valgrind's requests are a few instructions that do nothing outside Valgrind. */
#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#else
#define VALGRIND_STACK_REGISTER(first, last) 0
#define VALGRIND_STACK_DEREGISTER(id) ((void)(id))
#endif

#if defined(__SANITIZE_THREAD__)
#define HAS_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define HAS_TSAN
#endif
#endif

/* Each macro declares a pointer to a function of a sanitizer. The pointer is NULL if the process
 * lacks that sanitizer. On ELF a weak reference finds the function even if only the program was
 * built with the sanitizer. Other formats need pier to be built with it. */
#define WEAK(type, name, parameters)                                                               \
    __attribute__((weak, visibility("default"))) type __##name parameters;                         \
    static type(*const name) parameters = __##name
#define ABSENT(type, name, parameters) static type(*const name) parameters = NULL

#if defined(__ELF__) || defined(PIER__ASAN)
#define FROM_ASAN WEAK
#else
#define FROM_ASAN ABSENT
#endif

#if defined(__ELF__) || defined(HAS_TSAN)
#define FROM_TSAN WEAK
#else
#define FROM_TSAN ABSENT
#endif

/* NOLINTBEGIN(readability-redundant-declaration): a sanitized build has seen them, but not weak */
FROM_ASAN(void, sanitizer_start_switch_fiber, (void **, const void *, size_t));
FROM_ASAN(void, sanitizer_finish_switch_fiber, (void *, const void **, size_t *));
FROM_ASAN(void *, asan_addr_is_in_fake_stack, (void *, void *, void **, void **));
FROM_ASAN(void, asan_unpoison_memory_region, (const volatile void *, size_t));
FROM_ASAN(void, lsan_register_root_region, (const void *, size_t));
FROM_ASAN(void, lsan_unregister_root_region, (const void *, size_t));
FROM_TSAN(void *, tsan_get_current_fiber, (void));
FROM_TSAN(void *, tsan_create_fiber, (unsigned));
FROM_TSAN(void, tsan_destroy_fiber, (void *));
FROM_TSAN(void, tsan_switch_to_fiber, (void *, unsigned));
/* NOLINTEND(readability-redundant-declaration) */

/* These functions read whole stacks, or run while the fake stack is being exchanged. */
#define WITHOUT_ASAN __attribute__((no_sanitize_address))

/* A switch saves registers within this many bytes below the frame of the function that calls it. */
enum { SAVED_CONTEXT_REACH = 16384 };

/* A stack, as AddressSanitizer knows it. */
typedef struct asan_stack {
    const void *bottom;
    size_t size;
    void *fake;
} asan_stack;

/* A root is memory that LeakSanitizer searches for pointers. Of its own accord it searches only the
 * stack that each thread is running on. */
static void add_root(const void *start, size_t size)
{
    if (lsan_register_root_region && size > 0)
        lsan_register_root_region(start, size);
}

static void remove_root(const void *start, size_t size)
{
    if (lsan_unregister_root_region && size > 0)
        lsan_unregister_root_region(start, size);
}

/* Returns how many bytes from the start of a fake stack contain all of its live frames. The real
 * stack, which is in use from `used` upwards, has a pointer to each of those frames. */
WITHOUT_ASAN static size_t fake_extent(const asan_stack *stack, const char *used)
{
    const char *top = (const char *)stack->bottom + stack->size;
    uintptr_t last = (uintptr_t)stack->fake;
    for (; stack->fake && used < top; used += sizeof(void *)) {
        void *word = *(void *const *)(const void *)used;
        void *end = NULL;
        if (asan_addr_is_in_fake_stack(stack->fake, word, NULL, &end) && (uintptr_t)end > last)
            last = (uintptr_t)end;
    }
    return last - (uintptr_t)stack->fake;
}

static void set_fake_root(pier__fiber_stack *stack, size_t size)
{
    if (size == stack->fake_root_size)
        return;
    add_root(stack->fake_stack, size);
    remove_root(stack->fake_stack, stack->fake_root_size);
    stack->fake_root_size = size;
}

/* Makes AddressSanitizer take `to` for the thread's stack, and describes the previous stack in
 * `from`. If `from` is NULL, the previous fake stack is freed. */
WITHOUT_ASAN static void asan_switch(asan_stack *from, const asan_stack *to)
{
    sanitizer_start_switch_fiber(from ? &from->fake : NULL, to->bottom, to->size);
    sanitizer_finish_switch_fiber(to->fake, from ? &from->bottom : NULL, from ? &from->size : NULL);
}

/* Returns how many bytes at the top of `stack` are in use by the caller and its callers, and by the
 * context that it is about to save. Returns 0 if the program has switched to another stack without
 * telling AddressSanitizer. */
static size_t used_size(const asan_stack *stack)
{
    size_t unused = (uintptr_t)PIER__FRAME_ADDRESS() - (uintptr_t)stack->bottom;
    if (unused > stack->size)
        return 0;
    return pier__min_size(stack->size - unused + SAVED_CONTEXT_REACH, stack->size);
}

/* The resumer's stack is a root while the fiber runs, because the fiber may call exit(). */
WITHOUT_ASAN static void enter_with_asan(pier__fiber *fiber)
{
    pier__fiber_stack *stack = pier__fiber_stack_of(fiber);
    asan_stack own = {stack->bottom, stack->size, stack->fake_stack};
    asan_stack resumer = {0};
    asan_switch(&resumer, &own);
    size_t size = used_size(&resumer);
    const char *used = (const char *)resumer.bottom + resumer.size - size;
    size_t fake_size = fake_extent(&resumer, used);
    add_root(used, size);
    add_root(resumer.fake, fake_size);

    pier__fiber_enter(fiber);

    remove_root(resumer.fake, fake_size);
    remove_root(used, size);
    asan_switch(&own, &resumer);
    stack->fake_stack = own.fake;
    set_fake_root(stack, stack->other ? fake_extent(&own, stack->other) : 0);
}

/* Each switch orders the memory accesses on its two sides, as a function call does. */
static void enter_with_tsan(pier__fiber *fiber)
{
    void *resumer = tsan_get_current_fiber();
    tsan_switch_to_fiber(pier__fiber_stack_of(fiber)->tsan_fiber, 0);
    pier__fiber_enter(fiber);
    tsan_switch_to_fiber(resumer, 0);
}

/* An idle stack is not a root, because its stale pointers would hide leaks. */
void pier__fiber_enter_sanitized(pier__fiber *fiber)
{
    pier__fiber_stack *stack = pier__fiber_stack_of(fiber);
    if (!stack->other)
        add_root(stack->bottom, stack->size);
    if (sanitizer_start_switch_fiber)
        enter_with_asan(fiber);
    else if (tsan_switch_to_fiber)
        enter_with_tsan(fiber);
    else
        pier__fiber_enter(fiber);
    if (!stack->other)
        remove_root(stack->bottom, stack->size);
}

void pier__fiber_tools_add(pier__fiber_stack *stack)
{
    stack->valgrind_id = VALGRIND_STACK_REGISTER(stack->bottom, stack->bottom + stack->size - 1);
    if (tsan_create_fiber)
        stack->tsan_fiber = tsan_create_fiber(0);
    stack->is_sanitized =
        sanitizer_start_switch_fiber || lsan_register_root_region || tsan_switch_to_fiber;
}

/* AddressSanitizer frees a fake stack only during a switch away from it. */
WITHOUT_ASAN static void free_fake_stack(const pier__fiber_stack *stack)
{
    asan_stack own = {stack->bottom, stack->size, stack->fake_stack};
    asan_stack caller = {0};
    asan_switch(&caller, &own);
    asan_switch(NULL, &caller);
}

void pier__fiber_tools_remove(pier__fiber_stack *stack)
{
    VALGRIND_STACK_DEREGISTER(stack->valgrind_id);
    if (stack->tsan_fiber)
        tsan_destroy_fiber(stack->tsan_fiber);
    if (stack->other)
        remove_root(stack->bottom, stack->size);
    set_fake_root(stack, 0);
    if (stack->fake_stack)
        free_fake_stack(stack);
    /* Frames that never returned are still poisoned, and the addresses will be used again. */
    if (stack->other && asan_unpoison_memory_region)
        asan_unpoison_memory_region(stack->bottom, stack->size);
}
