/* What driver.c cannot say in C, for Linux on x86-64 and i386.
 *
 * long system_call(const long request[7]): a number and six arguments.
 * uintptr_t call_on_stack(uintptr_t entry, const uintptr_t arguments[10], uintptr_t top): the return address goes just
 * below `top`, and the arguments that no register takes just above it.
 * void call_repeatedly(uintptr_t entry, const uintptr_t arguments[6], uintptr_t count): count must not be zero.
 * Both let the function change every register but the stack pointer, as a private kernel does. */
    .section .note.GNU-stack,"",%progbits
    .text
    .global _start, system_call, call_on_stack, call_repeatedly
    .lcomm  driver_stack, 8

#ifdef __x86_64__
_start:
    call    main
    mov     %eax, %edi
    mov     $60, %eax /* exit */
    syscall

system_call:
    mov     (%rdi), %rax
    mov     16(%rdi), %rsi
    mov     24(%rdi), %rdx
    mov     32(%rdi), %r10
    mov     40(%rdi), %r8
    mov     48(%rdi), %r9
    mov     8(%rdi), %rdi
    syscall
    ret

.macro save_registers
    .irp    register, rbx, rbp, r12, r13, r14, r15
    push    %\register
    .endr
    mov     %rsp, driver_stack(%rip)
.endm

.macro load_arguments
    mov     (%rsi), %rdi
    mov     16(%rsi), %rdx
    mov     24(%rsi), %rcx
    mov     32(%rsi), %r8
    mov     40(%rsi), %r9
    mov     8(%rsi), %rsi
.endm

call_repeatedly:
    save_registers
    push    %rdi
    push    %rsi
    push    %rdx
1:  mov     8(%rsp), %rsi
    load_arguments
    call    *16(%rsp)
    decq    (%rsp)
    jnz     1b
    jmp     restore_registers

call_on_stack:
    save_registers
    mov     %rdx, %rsp
    .irp    offset, 0, 8, 16, 24
    mov     48+\offset(%rsi), %rax
    mov     %rax, \offset(%rsp)
    .endr
    mov     %rdi, %rax
    load_arguments
    call    *%rax
restore_registers:
    mov     driver_stack(%rip), %rsp
    .irp    register, r15, r14, r13, r12, rbp, rbx
    pop     %\register
    .endr
    ret
#else
_start:
    call    main
    mov     %eax, %ebx
    mov     $1, %eax /* exit */
    int     $0x80

system_call:
    push    %ebx
    push    %esi
    push    %edi
    push    %ebp
    mov     20(%esp), %eax
    mov     4(%eax), %ebx
    mov     8(%eax), %ecx
    mov     12(%eax), %edx
    mov     16(%eax), %esi
    mov     20(%eax), %edi
    mov     24(%eax), %ebp
    mov     (%eax), %eax
    int     $0x80
    pop     %ebp
    pop     %edi
    pop     %esi
    pop     %ebx
    ret

/* Leaves the entry in eax, the arguments in edx, and the third parameter in ecx. */
.macro save_registers
    mov     4(%esp), %eax
    mov     8(%esp), %edx
    mov     12(%esp), %ecx
    .irp    register, ebx, esi, edi, ebp
    push    %\register
    .endr
    mov     %esp, driver_stack
.endm

call_repeatedly:
    save_registers
    push    %eax
    push    %edx
    push    %ecx
1:  mov     4(%esp), %edx
    .irp    offset, 20, 16, 12, 8, 4, 0
    pushl   \offset(%edx)
    .endr
    call    *32(%esp)
    add     $24, %esp
    decl    (%esp)
    jnz     1b
    jmp     restore_registers

call_on_stack:
    save_registers
    mov     %ecx, %esp
    .irp    offset, 0, 4, 8, 12, 16, 20, 24, 28, 32, 36
    mov     \offset(%edx), %ecx
    mov     %ecx, \offset(%esp)
    .endr
    call    *%eax
restore_registers:
    mov     driver_stack, %esp
    .irp    register, ebp, edi, esi, ebx
    pop     %\register
    .endr
    ret
#endif
