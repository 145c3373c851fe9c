/* Where a key or a group is stored, and how to read it. Firmware may supply its own reader, for EEPROM or far flash. */
typedef struct ls_blob {
    void (*read)(uint8_t *out, const struct ls_blob *blob, size_t offset, size_t len);
    union {
        const uint8_t *pointer;
        uint32_t far_address;
    } at;
} ls_blob;
