@ Four limbs of 32 bits. Each FAULT is a mistake that no proof may pass.
        .syntax unified
        .thumb
        .text
        .macro function name
        .global \name
        .thumb_func
\name:
        .endm

function add_counted
        push {r4-r6, lr}
        movs r3, #3
        movs r6, #0
1:      ldr r4, [r1], #4
        ldr r5, [r2], #4
        adds r4, r4, r6
        ite cs
        movcs r6, #1
        movcc r6, #0
        adds r4, r4, r5
#if FAULT
        it vs
        addvs r6, #1
#else
        it cs
        addcs r6, #1
#endif
        str r4, [r0], #4
        subs r3, #1
        bge 1b
        mov r0, r6
        pop {r4-r6, pc}

function sub_to_end
        push {r4-r6, lr}
        add ip, r1, #16 - 4 * FAULT
        movs r6, #0
1:      ldmia r1!, {r4}
        ldmia r2!, {r5}
        rsbs r6, r6, #0
        sbcs r4, r5
        sbc r6, r6, r6
        negs r6, r6
        stmia r0!, {r4}
        cmp r1, ip
        blo 1b
        mov r0, r6
        pop {r4-r6, pc}

function modadd_conditional
        push {r4-r10, lr}
        ldm r1, {r3-r6}
        ldm r2, {r7-r10}
        movs r1, #0
        adds r3, r7
        adcs r4, r4, r8
        adcs r5, r5, r9
        adcs r6, r6, r10
        adc r1, r1, #0
        ldr r7, =0x95B3D813
        ldr r8, =0x60DFC7AD
        adr r2, upper_half
        ldrd r9, r10, [r2]
        subs r7, r3, r7
        sbcs r8, r4, r8
        sbcs r9, r5, r9
        sbcs r10, r6, r10
#if !FAULT
        sbcs r1, r1, #0
#endif
        itttt cs
        movcs r3, r7
        movcs r4, r8
        movcs r5, r9
        movcs r6, r10
        stm r0, {r3-r6}
        pop {r4-r10, pc}
        .ltorg
        .balign 4
upper_half:
        .word 0x737059DC, 0xE95E4A5F

function leaks_address
        ldr r3, [r1]
        and r3, r3, #3
        ldr r3, [r2, r3, lsl #2]
        bx lr

function leaks_store
        ldr r3, [r1]
        cmp r3, #7
        it gt
        strgt r3, [r0]
        bx lr

function branches_on_entry_flags
        bmi 1f
1:      bx lr
