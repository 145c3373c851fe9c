/* Four limbs of 64 bits. Each FAULT is a mistake that no proof may pass. */
        .intel_syntax noprefix
        .text
        .global add_counted, sub_to_end, modadd_conditional, add_by_halves
        .global leaks_address, leaks_sign, branches_on_entry_flags, below_red_zone

add_counted:
        endbr64
        mov rcx, -4
        xor eax, eax
        .p2align 4
1:      mov r8, [rsi + 8 * rcx + 32]
        adc r8, [rdx + 8 * rcx + 32]
        mov [rdi + 8 * rcx + 32], r8
#if FAULT
        add rcx, 1
#else
        inc rcx
#endif
        js 1b
        setc al
        ret

sub_to_end:
        push rbp
        mov rbp, rsp
        lea rcx, [rsi + 32 - 8 * FAULT]
        mov qword ptr [rbp - 8], 0
1:      mov rax, [rbp - 8]
        neg rax
        mov r8, [rsi]
        sbb r8, [rdx]
        sbb rax, rax
        xchg rax, [rbp - 8]
        mov [rdi], r8
        add rsi, 8
        add rdx, 8
        add rdi, 8
        cmp rcx, rsi
        ja 1b
        mov eax, [rbp - 8]
        and eax, 1
        leave
        ret

add_by_halves:
        mov ecx, 8 - FAULT
        xor eax, eax
1:      mov r8d, [rsi]
        adc r8d, [rdx]
        mov [rdi], r8d
        lea rsi, [rsi + 4]
        lea rdx, [rdx + 4]
        lea rdi, [rdi + 4]
        loop 1b
        adc eax, eax
        ret

modadd_conditional:
        xor eax, eax
        .set at, 0
        .irp limb, r8, r9, r10, r11
        mov \limb, [rsi + at]
        adc \limb, [rdx + at]
        mov [rsp - 128 + at], \limb
        .set at, at + 8
        .endr
        setc al
        sub r8, [rip + modulus]
        sbb r9, [rip + modulus + 8]
        sbb r10, [rip + modulus + 16]
        sbb r11, [rip + modulus + 24]
#if !FAULT
        sbb rax, 0
#endif
        .set at, 0
        .irp limb, r8, r9, r10, r11
        cmovc \limb, [rsp - 128 + at]
        mov [rdi + at], \limb
        .set at, at + 8
        .endr
        ret

leaks_address:
        mov rax, [rsi]
        test rax, rax
        cmovz rsi, rdx
        mov rax, [rsi]
        ret

leaks_sign:
        cmp qword ptr [rsi], 7
        jl 1f
1:      ret

branches_on_entry_flags:
        js 1f
1:      ret

below_red_zone:
        mov [rsp - 136], rax
        ret

        .section .rodata
modulus:
        .quad 0x2013481D1F6E5377, 0x6E3BF623D5262028, 0x3E660A909D838D72, 0xA9FB57DBA1EEA9BC
        .section .note.GNU-stack, "", @progbits
