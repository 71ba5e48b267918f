/* Just enough of LinuxCNC's HAL to load genhexkins.so: a pin is a name and eight zeroed bytes. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct { char name[96]; double value; } pins[1024];
static int count;

int hal_pin_bit_new(const char *name, int direction, void **pointer, int id) {
    snprintf(pins[count].name, sizeof pins[count].name, "%s", name);
    *pointer = &pins[count++].value;
    return 0;
}

int hal_pin_bit_newf(int direction, void **pointer, int id, const char *format, ...) {
    char name[96];
    va_list values;
    va_start(values, format);
    vsnprintf(name, sizeof name, format, values);
    va_end(values);
    return hal_pin_bit_new(name, direction, pointer, id);
}

int hal_pin_s32_new() __attribute__((alias("hal_pin_bit_new")));
int hal_pin_float_newf() __attribute__((alias("hal_pin_bit_newf")));
int hal_pin_u32_newf() __attribute__((alias("hal_pin_bit_newf")));
int hal_init(const char *name) { return 1; }
int hal_ready(int id) { return 0; }
int hal_exit(int id) { return 0; }
void *hal_malloc(long size) { return calloc(1, size); }
void rtapi_print(const char *format, ...) {}
void rtapi_print_msg(int level, const char *format, ...) {}

int set_pin(const char *name, double value) {
    for (int k = 0; k < count; k++)
        if (!strcmp(pins[k].name, name)) return pins[k].value = value, 1;
    return 0;
}

int (*forward)(const double *lengths, double *pose, unsigned long *, unsigned long *);

int solve(const double *q, double *pose) {
    double nine[9] = {0};
    unsigned long flags = 0;
    memcpy(nine, pose, 6 * sizeof(double));
    int failed = forward(q, nine, &flags, &flags);
    memcpy(pose, nine, 6 * sizeof(double));
    return failed;
}
