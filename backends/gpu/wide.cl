/* Makes the files that follow compute positions and offsets in 64 bits. */
#undef SIZED
#undef IS_WIDE
#undef word
#undef word4
#undef signed_word
#undef to_offsets

#define SIZED(name) name##64
#define IS_WIDE true
#define word ulong
#define word4 ulong4
#define signed_word long
#define to_offsets(words) (words)
