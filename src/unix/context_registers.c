/* The context switch for x86-64 and AArch64, which saves only what a called function must preserve.
 *
 * Every saved context has the same layout, so the unwind information stays true while the stack
 * pointer changes. In the first frame of a fiber it marks the return address as undefined, which is
 * how debuggers and unwinders recognise the end of a stack.
 *
 * gcc's link-time optimiser does not see the symbols of assembly code. So the code refers to no C
 * symbol, and this file also defines a C function, which makes the linker take the file from a
 * static library. */
#include "unix/context.h"

#ifdef PIER__REGISTER_SWITCH

/* clang-format off */
#ifdef __APPLE__
#define BEGIN(name) ".text\n .globl _" name "\n .private_extern _" name "\n .p2align 4\n" \
                    "_" name ":\n .cfi_startproc\n"
#define END(name) ".cfi_endproc\n"
#else
#define BEGIN(name) ".pushsection .text\n .globl " name "\n .hidden " name "\n .p2align 4\n" \
                    ".type " name ", %function\n" name ":\n .cfi_startproc\n"
#define END(name) ".cfi_endproc\n .size " name ", . - " name "\n .popsection\n"
#endif

#ifdef __x86_64__

#define PUSH(reg) "pushq %" reg "\n .cfi_adjust_cfa_offset 8\n .cfi_rel_offset %" reg ", 0\n"
#define POP(reg) "popq %" reg "\n .cfi_adjust_cfa_offset -8\n .cfi_restore %" reg "\n"

#define SAVE \
    "endbr64\n" \
    PUSH("rbp") PUSH("rbx") PUSH("r12") PUSH("r13") PUSH("r14") PUSH("r15") \
    "subq $8, %rsp\n .cfi_adjust_cfa_offset 8\n" \
    "stmxcsr (%rsp)\n" \
    "fnstcw 4(%rsp)\n"

/* This ends with a jump, because the processor would always mispredict a return. A return address
 * has no landing pad, so the jump is marked "notrack". */
#define RESTORE \
    "ldmxcsr (%rsp)\n" \
    "fldcw 4(%rsp)\n" \
    "addq $8, %rsp\n .cfi_adjust_cfa_offset -8\n" \
    POP("r15") POP("r14") POP("r13") POP("r12") POP("rbx") POP("rbp") \
    "popq %rcx\n .cfi_adjust_cfa_offset -8\n .cfi_register %rip, %rcx\n" \
    "notrack jmp *%rcx\n"

__asm__(
    BEGIN("pier__context_swap") /* rdi: other */
    SAVE
    "movq (%rdi), %rdx\n"
    "movq %rsp, (%rdi)\n"
    "movq %rdx, %rsp\n"
    RESTORE
    END("pier__context_swap"));

__asm__(
    BEGIN("pier__context_start") /* rdi: fiber, rsi: other, rdx: function, rcx: stack, r8: size */
    SAVE
    "movq %rsp, (%rsi)\n"
    "movq %rsi, %rbx\n"
    ".cfi_remember_state\n .cfi_undefined %rip\n"
    /* This frame stays inside the stack, because a tool may read the saved registers from it. */
    "leaq -64(%rcx, %r8), %rsp\n"
    "xorl %ebp, %ebp\n"
    "callq *%rdx\n"
    "movq (%rbx), %rsp\n"
    ".cfi_restore_state\n"
    "movq $0, (%rbx)\n"
    RESTORE
    END("pier__context_start"));

/* The instruction is RDSSP, which leaves its operand unchanged unless there is a shadow stack. */
static bool has_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(pointer));
    return pointer != 0;
}

#else

#define STORE(one, two, at) "stp " one ", " two ", [sp, #" at "]\n" \
                            ".cfi_offset " one ", " at " - 176\n .cfi_offset " two ", " at " - 168\n"
#define LOAD(one, two, at) "ldp " one ", " two ", [sp, #" at "]\n" \
                           ".cfi_restore " one "\n .cfi_restore " two "\n"
#define EACH_PAIR(DO) \
    DO("d8", "d9", "16") DO("d10", "d11", "32") DO("d12", "d13", "48") DO("d14", "d15", "64") \
    DO("x19", "x20", "80") DO("x21", "x22", "96") DO("x23", "x24", "112") DO("x25", "x26", "128") \
    DO("x27", "x28", "144") DO("x29", "x30", "160")

/* Hint 34 is the landing pad "bti c". SAVE leaves the current FPCR in x9, where RESTORE needs it. */
#define SAVE \
    "hint #34\n" \
    "sub sp, sp, #176\n .cfi_def_cfa_offset 176\n" \
    EACH_PAIR(STORE) \
    "mrs x9, fpcr\n" \
    "str x9, [sp]\n"

/* Writing FPCR is slow, and it seldom differs. */
#define RESTORE \
    "ldr x10, [sp]\n" \
    "cmp x9, x10\n" \
    "b.eq 1f\n" \
    "msr fpcr, x10\n" \
    "1:\n" \
    EACH_PAIR(LOAD) \
    "add sp, sp, #176\n .cfi_def_cfa_offset 0\n" \
    "ret\n"

__asm__(
    BEGIN("pier__context_swap") /* x0: other */
    SAVE
    "ldr x10, [x0]\n"
    "mov x11, sp\n"
    "str x11, [x0]\n"
    "mov sp, x10\n"
    RESTORE
    END("pier__context_swap"));

__asm__(
    BEGIN("pier__context_start") /* x0: fiber, x1: other, x2: function, x3: stack, x4: size */
    SAVE
    "mov x11, sp\n"
    "str x11, [x1]\n"
    "mov x19, x1\n"
    "add x3, x3, x4\n"
    ".cfi_remember_state\n .cfi_undefined x30\n"
    /* This frame stays inside the stack, because a tool may read the saved registers from it. */
    "sub sp, x3, #176\n"
    "mov x29, #0\n"
    "blr x2\n"
    "ldr x10, [x19]\n"
    "mov sp, x10\n"
    ".cfi_restore_state\n"
    "str xzr, [x19]\n"
    "mrs x9, fpcr\n"
    RESTORE
    END("pier__context_start"));

/* Hint 40 is CHKFEAT, which clears bit 0 of x16 if the thread has a guarded control stack. */
static bool has_shadow_stack(void)
{
    uint64_t features = 0;
    __asm__ volatile("mov x16, #1\n hint #40\n mov %0, x16" : "=r"(features) : : "x16");
    return features == 0;
}

#endif
/* clang-format on */

/* The switch does not change the processor's shadow stack. pier is not marked as compatible with
 * shadow stacks (see meson.build), so a thread has one only if that marking was overridden. */
bool pier__context_is_supported(void)
{
    return !has_shadow_stack();
}

#endif
