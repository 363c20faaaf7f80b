/* Reading and writing .npy headers. */
#include "cli/npy.h"
#include "cli/failure.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ANY_SIZE INT64_MAX

/* Exactly as long as it has to be, so that a sanitizer sees any read beyond it. */
static char *make_file(int version, const char *dictionary, size_t *bytes) {
    size_t length = strlen(dictionary), prefix = version == 1 ? 10 : 12;
    *bytes = prefix + length;
    char *file = calloc(*bytes, 1);
    assert_non_null(file);
    sprintf(file, "\x93NUMPY%c", version);
    for (size_t i = 8; i < *bytes; i++)
        file[i] = i < prefix ? (char)(length >> 8 * (i - 8)) : dictionary[i - prefix];
    return file;
}

static bool parse(int version, const char *dictionary, int64_t file_bytes, npy_header *header) {
    size_t bytes;
    char *file = make_file(version, dictionary, &bytes);
    bool ok = npy_parse(file, bytes, file_bytes, header);
    free(file);
    return ok;
}

static bool parse_type(int version, const char *descr, npy_header *header) {
    char *dictionary;
    assert_true(asprintf(&dictionary, "{'descr':%s,'fortran_order':False,'shape':(2,)}", descr) >
                0);
    bool ok = parse(version, dictionary, ANY_SIZE, header);
    free(dictionary);
    return ok;
}

static void assert_cause(const char *cause) {
    if (!strstr(failure_message(), cause))
        fail_msg("no \"%s\" in \"%s\"", cause, failure_message());
}

static void any_key_order_quoting_and_padding_is_read(void **state) {
    (void)state;
    static const char *const spellings[] = {
        "{'descr': '<f4', 'fortran_order': True, 'shape': (3, 5), }          \n",
        "{'shape':(3,5),'fortran_order':True,'descr':'<f4'}",
        "{\"fortran_order\": True, \"descr\": \"<f4\", \"shape\": (3, 5,)}\r\n",
        "{u'descr': u'<f4', u'fortran_order': True, u'shape': (3L, 5L), }\n",
        " {\n\t'descr' : '<f4' ,\n\t'fortran_order' : True ,\n\t'shape' : [ 3 , 5 ]\n}\n   "};
    for (int version = 1; version <= 3; version++)
        for (size_t i = 0; i < COUNT(spellings); i++) {
            npy_header header;
            assert_true(parse(version, spellings[i], ANY_SIZE, &header));
            assert_string_equal(header.type.descr, "'<f4'");
            assert_int_equal(header.rank, 2);
            assert_memory_equal(header.shape, ((int64_t[]){3, 5}), 2 * sizeof(int64_t));
            assert_memory_equal(header.strides, ((int64_t[]){4, 12}), 2 * sizeof(int64_t));
            assert_int_equal(header.data_bytes, 60);
            assert_int_equal(header.data_offset, strlen(spellings[i]) + (version == 1 ? 10 : 12));
            npy_header_free(&header);
        }
}

static void each_type_has_one_dtype_and_one_spelling(void **state) {
    (void)state;
    static const struct {
        const char *descr, *spelling;
        rst_dtype dtype;
    } types[] = {
        {"'>i2'", "'>i2'", RST_I16 | RST_SWAPPED},
        {"'>u1'", "'|u1'", RST_U8},
        {"'<b1'", "'|b1'", RST_BOOL},
        {"'=f8'", "'<f8'", RST_F64},
        {"'c16'", "'<c16'", RST_C128},
        {"'?'", "'|b1'", RST_BOOL},
        {"'b'", "'|i1'", RST_I8},
        {"'>d'", "'>f8'", RST_F64 | RST_SWAPPED},
        {"'float16'", "'<f2'", RST_F16},
        {"'<f1'", "'|f1'", RST_DTYPE(RST_KIND_OPAQUE, 1)},
        {"'<V2'", "'|V2'", RST_DTYPE(RST_KIND_OPAQUE, 2)},
        {"'a5'", "'|S5'", RST_DTYPE(RST_KIND_BYTES, 5)},
        {"'>U3'", "'>U3'", RST_DTYPE(RST_KIND_UNICODE, 12) | RST_SWAPPED},
        {"'<m8'", "'<m8'", RST_DTYPE(RST_KIND_TIME, 8)},
        {"'<M8[10us]'", "'<M8[10us]'", RST_DTYPE(RST_KIND_TIME, 8)},
        {"[(\"a\",'u1'),('','V3'),(('title',u'b'),[('c','>f4',2L)],(3,2),),]",
         "[('a', '|u1'), ('', '|V3'), (('title', 'b'), [('c', '>f4', (2,))], (3, 2))]",
         RST_DTYPE(RST_KIND_OPAQUE, 52)},
        {"[(\"it's }\", '<i4'), ('\\'\"|O', '<i4')]", "[(\"it's }\", '<i4'), ('\\'\"|O', '<i4')]",
         RST_DTYPE(RST_KIND_OPAQUE, 8)},
        {"[('\xe9', '<i4')]", "[('\xc3\xa9', '<i4')]", RST_DTYPE(RST_KIND_OPAQUE, 4)},
    };
    for (size_t i = 0; i < COUNT(types); i++) {
        npy_header header;
        if (!parse_type(1, types[i].descr, &header))
            fail_msg("%s: %s", types[i].descr, failure_message());
        assert_string_equal(header.type.descr, types[i].spelling);
        assert_int_equal(header.type.dtype, types[i].dtype);
        npy_header_free(&header);
    }
}

static void bad_types_are_refused_with_their_cause(void **state) {
    (void)state;
    char deep[100 * 6 + 1] = "";
    for (char *end = deep; end < deep + sizeof deep - 1;)
        end = stpcpy(end, "[('a',");
    const char *const cases[][2] = {
        {"'|O'", "Python objects"},
        {"[('a', '<i4'), ('b', '|O8')]", "Python objects"},
        {"'<i3'", "unknown dtype '<i3'"},
        {"'<f4[s]'", "unknown dtype"},
        {"'<M8[s'", "unknown dtype"},
        {"''", "unknown dtype"},
        {"4", "expected a string"},
        {"'|V2147483648'", "2^31"},
        {"'<U4611686018427387904'", "unknown dtype"},
        {"[('a', '<f8', (4611686018427387904,))]", "overflows"},
        {"[('a', 'V9223372036854775807'), ('b', 'u1')]", "overflows"},
        {deep, "nested"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        npy_header header;
        assert_false(parse_type(1, cases[i][0], &header));
        assert_cause(cases[i][1]);
    }
}

static void bad_dictionaries_are_refused_with_their_cause(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"'shape': (-1,)}", "not negative"},
        {"'shape': (2.5,)}", "a comma"},
        {"'shape': (9223372036854775808,)}", "overflows"},
        {"'shape': (0, 4294967296, 4294967296)}", "overflows"},
        {"'shape': (1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)}",
         "32 axes"},
        {"'shape': (100,)}", "promises 400 bytes"},
        {"'shape': (), 'descr': '<i4'}", "'descr' is given twice"},
        {"'shape': (), 'strides': ()}", "strides"},
        {"'shape': ()} x", "padding"},
        {"}", "'shape' is missing"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        char dictionary[200];
        npy_header header;
        sprintf(dictionary, "{'descr': '<f4', 'fortran_order': False, %s", cases[i][0]);
        assert_false(parse(1, dictionary, 400, &header));
        assert_cause(cases[i][1]);
    }
}

static void other_formats_and_vast_headers_are_refused(void **state) {
    (void)state;
    npy_header header;
    assert_false(parse(4, "{}", ANY_SIZE, &header));
    assert_cause("version 4.0");
    assert_false(npy_parse("PK\3\4 and so on", 14, 14, &header));
    assert_cause("not a .npy file");
    assert_false(npy_parse("\x93NUMPY\2\0\xff\xff\xff\xff", 12, ANY_SIZE, &header));
    assert_cause("limit");
}

static void a_file_or_dictionary_cut_anywhere_is_refused(void **state) {
    (void)state;
    char dictionary[] =
        "{'descr': [(('t', 'a'), '<f4', (2,))], 'fortran_order': True, 'shape': (3,)}";
    size_t bytes;
    npy_header header;
    char *file = make_file(2, dictionary, &bytes);
    for (size_t cut = 1; cut < bytes + 24; cut++) {
        assert_false(npy_parse(file, cut < bytes ? cut : bytes, (int64_t)cut, &header));
        assert_cause("truncated");
    }
    free(file);
    for (size_t cut = sizeof dictionary - 1; cut-- > 0;) {
        dictionary[cut] = 0;
        assert_false(parse(2, dictionary, ANY_SIZE, &header));
    }
}

static void assert_written_as_version(const char *descr, int version) {
    npy_header output, again;
    char *text = NULL;
    assert_true(parse_type(3, descr, &output) && npy_format(&output, &text));
    assert_int_equal(text[6], version);
    assert_int_equal(output.data_offset % 64, 0);
    assert_int_equal(text[output.data_offset - 1], '\n');
    assert_true(npy_parse(text, (size_t)output.data_offset, ANY_SIZE, &again));
    assert_string_equal(again.type.descr, descr);
    assert_int_equal(again.data_offset, output.data_offset);
    free(text);
    npy_header_free(&output);
    npy_header_free(&again);
}

static void a_header_is_written_in_the_oldest_version_that_holds_it(void **state) {
    (void)state;
    static char descr[70100];
    for (int width = 1; width <= 65; width++) {
        sprintf(descr, "[('%*s', '<i4')]", width, "a");
        assert_written_as_version(descr, 1);
    }
    sprintf(descr, "[('%70000s', '<i4')]", "a");
    assert_written_as_version(descr, 2);
    assert_written_as_version("[('\xce\xb1', '<i4')]", 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_key_order_quoting_and_padding_is_read),
        cmocka_unit_test(each_type_has_one_dtype_and_one_spelling),
        cmocka_unit_test(bad_types_are_refused_with_their_cause),
        cmocka_unit_test(bad_dictionaries_are_refused_with_their_cause),
        cmocka_unit_test(other_formats_and_vast_headers_are_refused),
        cmocka_unit_test(a_file_or_dictionary_cut_anywhere_is_refused),
        cmocka_unit_test(a_header_is_written_in_the_oldest_version_that_holds_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
