/* A user's program, in the part of C that is also C++. Exits with 0 if it transposes correctly. */
#include <restride.h>

#include <stdio.h>
#include <string.h>

int main(void) {
    float matrix[2][3] = {{1, 2, 3}, {4, 5, 6}}, result[3][2];
    const int64_t shape[] = {2, 3}, result_shape[] = {3, 2};
    rst_array from = {matrix, RST_F32, 2, shape, NULL};
    rst_array to = {result, RST_F32, 2, result_shape, NULL};
    if (rst_transpose(NULL, &to, &from, NULL) != RST_OK) {
        fprintf(stderr, "%s\n", rst_last_error());
        return 1;
    }
    for (int i = 0; i < 6; i++)
        if (result[i % 3][i / 3] != matrix[i / 3][i % 3])
            return 1;

    const rst_plugin_info *plugin;
    for (size_t i = 0; (plugin = rst_plugin_get_info(i)); i++)
        if (strcmp(plugin->name, "cpu") == 0)
            printf("%s from %s\n", rst_version(), *plugin->path ? plugin->path : "within");
    return 0;
}
