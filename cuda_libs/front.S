/* The front of one of NVIDIA's libraries: it carries that library's SONAME and exports each of its
 * names. The first call of a name loads libcuprite_libs.so, asks it for the function, and
 * remembers the answer. So a process that calls none of them maps a few pages and runs no code.
 *
 * Assemble with -DSONAME='"libcublas.so.12"' and -DEXPORTS='"FILE"', a file of `export NAME` lines.
 * Link with -ldl, which is where dlopen is before glibc 2.34.
 */
.macro export name
    .globl \name
    .type \name, @function
\name:
    mov .Lslot_\name(%rip), %r11
    test %r11, %r11
    jz 1f
    jmp *%r11
1:  lea .Lslot_\name(%rip), %r10
    lea .Lname_\name(%rip), %r11
    jmp resolve
    .size \name, . - \name
    .lcomm .Lslot_\name, 8
    .pushsection .rodata
.Lname_\name: .asciz "\name"
    .popsection
.endm

    .text
#include EXPORTS

/* r10 is the slot and r11 the name. No function that we implement takes a float by value, so the
 * integer registers are all that must survive. Nine pushes leave the stack aligned for calls.
 * The unwinding records let a message name the library that made the call. */
resolve:
    .cfi_startproc
    .irp register, rdi, rsi, rdx, rcx, r8, r9, r10, r11, rax
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    lea core(%rip), %rdi
    mov $2, %esi  /* RTLD_NOW */
    call dlopen@PLT
    test %rax, %rax
    jz no_core
    mov %rax, %rdi
    lea entry(%rip), %rsi
    call dlsym@PLT
    test %rax, %rax
    jz no_core
    lea soname(%rip), %rdi
    mov 8(%rsp), %rsi
    call *%rax
    mov 16(%rsp), %r10
    mov %rax, (%r10)
    .irp register, rax, r11, r10, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *(%r10)
    .cfi_endproc

no_core:
    call dlerror@PLT
    mov $2, %edi
    lea complaint(%rip), %rsi
    mov %rax, %rdx
    xor %eax, %eax
    call dprintf@PLT
    call abort@PLT

    .section .rodata
soname: .asciz SONAME
core: .asciz "$ORIGIN/cuprite/libcuprite_libs.so"
entry: .asciz "cuprite_resolve"
complaint: .asciz "cuprite: the installation is incomplete: %s\n"

    .section .note.GNU-stack, "", @progbits
