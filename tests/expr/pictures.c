/* What only a program can ask of rst_draw(). tests/docs/pictures.sh has the pictures themselves. */
#include "expr/graphs.h"

#include <restride/draw.h>
#include <stdlib.h>

static void a_name_stays_text(void **state) {
    (void)state;
    rst_expr *named = rst_input(graph, "<a>&\033[1m\xff\xc3\xa9", RST_U8, 0, NULL, NULL);
    char *text;
    assert_ok(rst_draw(1, &named, NULL, RST_PICTURE_SVG, &text));
    assert_non_null(strstr(text, ">&#60;a&#62;&#38;?[1m?\xc3\xa9 ()</text>"));
    free(text);
    assert_ok(rst_draw(1, &named, NULL, RST_PICTURE_TEXT, &text));
    assert_string_equal(text, "<a>&?[1m?\xc3\xa9 ()\n 0\n\noutput ()\n 0\n");
    free(text);
}

static void indices_need_their_values(void **state) {
    (void)state;
    char *text;
    assert_int_equal(
        rst_draw(1, (rst_expr *[]){rst_parse(graph, "x[i % 2]")}, NULL, RST_PICTURE_SVG, &text),
        RST_ERROR_VALUE);
    assert_non_null(strstr(rst_last_error(), "depends on the values of 'i'"));
    assert_null(text);
}

static void an_empty_array_has_only_its_caption(void **state) {
    (void)state;
    char *text;
    assert_ok(rst_draw(1, (rst_expr *[]){rst_parse(graph, "zeros((2, 0))")}, NULL, RST_PICTURE_TEXT,
                       &text));
    assert_string_equal(text, "output (2, 0)\n");
    free(text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GRAPH_TEST(a_name_stays_text),
        GRAPH_TEST(indices_need_their_values),
        GRAPH_TEST(an_empty_array_has_only_its_caption),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
