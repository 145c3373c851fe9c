; Four limbs of 8 bits. Each FAULT is a mistake that no proof may pass.
        .text
        .global add_counted, sub_to_end, modsub_from_flash, leaks_address

add_counted:
        push r28
        push r29
        movw r26, r24
        movw r28, r22
        movw r30, r20
        ldi r18, 3
        clc
1:      ld r19, Y+
        ld r20, Z+
        adc r19, r20
        st X+, r19
#if FAULT
        subi r18, 1
#else
        dec r18
#endif
        brpl 1b
        ldi r24, 0
        ldi r25, 0
        rol r24
        pop r29
        pop r28
        ret

; The comparison of pointers spoils the borrow, so it waits in r24.
sub_to_end:
        push r28
        push r29
        movw r26, r24
        movw r28, r22
        movw r30, r20
        subi r22, lo8(-4 + FAULT)
        sbci r23, hi8(-4)
        clr r24
1:      ld r19, Y+
        ld r20, Z+
        lsr r24
        sbc r19, r20
        rol r24
        st X+, r19
        cp r28, r22
        cpc r29, r23
        brlo 1b
        clr r25
        pop r29
        pop r28
        ret

modsub_from_flash:
        movw r26, r24
        push r26
        push r27
        rcall sub_to_end
        pop r27
        pop r26
        neg r24
        ldi r30, lo8(modulus)
        ldi r31, hi8(modulus)
        ldi r18, 4
        clc
1:      lpm r19, Z+
        and r19, r24
        ld r20, X
        adc r20, r19
        st X+, r20
        dec r18
        brne 1b
        ret

leaks_address:
        movw r30, r22
        ld r18, Z
        andi r18, 3
        add r30, r18
        adc r31, r1
        ld r18, Z
        ret

modulus:
        .long 0xE95E4A5F
