/* uintptr_t guarded_call(a, b, c, d, e, function): calls the function on the other five, and traps unless it
 * keeps the registers that it must. The emulator's driver lets this routine itself change them. */
    .section .note.GNU-stack,"",%progbits
    .text
    .global guarded_call
#ifdef __x86_64__
#define SAVED rbx, rbp, r12, r13, r14, r15
#else
#define SAVED ebx, ebp, esi, edi
#endif

guarded_call:
    .set    .Lmark, -0x5afe0000
    .irp    register, SAVED
    .set    .Lmark, .Lmark + 0x101
    mov     $(.Lmark), %\register
    .endr
#ifdef __x86_64__
    push    %r9
    call    *%r9
    add     $8, %rsp
#else
    .rept   6
    pushl   24(%esp)
    .endr
    call    *20(%esp)
    add     $24, %esp
#endif
    .set    .Lmark, -0x5afe0000
    .irp    register, SAVED
    .set    .Lmark, .Lmark + 0x101
    cmp     $(.Lmark), %\register
    jne     1f
    .endr
    ret
1:  ud2
