/* Makes the files that follow compute positions and offsets in 32 bits. */
#define SIZED(name) name##32
#define IS_WIDE false
#define word uint
#define word4 uint4
#define signed_word int
#define to_offsets(words) as_ulong4(convert_long4(as_int4(words)))
