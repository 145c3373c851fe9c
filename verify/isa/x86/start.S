/* What driver.c cannot say in C, for Linux on x86-64 and i386.
 *
 * long system_call(const long request[7]): a number and six arguments.
 * uintptr_t call_on_stack(uintptr_t entry, const uintptr_t arguments[6], uintptr_t top): the return address goes just
 * below `top`, and on i386 the arguments just above it. */
    .section .note.GNU-stack,"",%progbits
    .text
    .global _start, system_call, call_on_stack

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

call_on_stack:
    push    %rbp
    mov     %rsp, %rbp
    mov     %rdx, %rsp
    mov     %rdi, %rax
    mov     (%rsi), %rdi
    mov     16(%rsi), %rdx
    mov     24(%rsi), %rcx
    mov     32(%rsi), %r8
    mov     40(%rsi), %r9
    mov     8(%rsi), %rsi
    call    *%rax
    leave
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

call_on_stack:
    push    %ebp
    mov     %esp, %ebp
    mov     12(%ebp), %edx
    mov     16(%ebp), %esp
    .irp    offset, 0, 4, 8, 12, 16, 20
    mov     \offset(%edx), %eax
    mov     %eax, \offset(%esp)
    .endr
    call    *8(%ebp)
    leave
    ret
#endif
