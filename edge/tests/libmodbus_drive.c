/* One generic drive served by libmodbus, whose position follows its target at once.
 *
 *     libmodbus_drive COUNTS          listens on a free loopback port, and prints it
 *     libmodbus_drive COUNTS DEVICE   answers as unit 1 on a serial port
 */
#include <arpa/inet.h>
#include <modbus/modbus.h>
#include <stdio.h>
#include <stdlib.h>

enum { POSITION = 0, STATUS = 2, CONTROL = 10, TARGET = 11, REGISTERS = 14, ENABLE = 1, HOMED = 4 };

static void serve(modbus_t *link, modbus_mapping_t *map) {
    uint8_t request[MODBUS_TCP_MAX_ADU_LENGTH];
    uint16_t *registers = map->tab_registers;
    for (int length; (length = modbus_receive(link, request)) >= 0;) {
        if (length > 0) modbus_reply(link, request, length, map);
        registers[STATUS] = HOMED | (registers[CONTROL] & ENABLE);
        if (registers[CONTROL] == ENABLE) {
            registers[POSITION] = registers[TARGET];
            registers[POSITION + 1] = registers[TARGET + 1];
        }
    }
}

int main(int argc, char **argv) {
    modbus_mapping_t *map = modbus_mapping_new(0, 0, REGISTERS, 0);
    uint32_t counts = (uint32_t)atol(argv[1]);
    map->tab_registers[POSITION] = counts >> 16;
    map->tab_registers[POSITION + 1] = counts & 0xFFFF;
    map->tab_registers[STATUS] = HOMED;

    if (argc > 2) {
        modbus_t *link = modbus_new_rtu(argv[2], 115200, 'N', 8, 1);
        if (modbus_set_slave(link, 1) < 0 || modbus_connect(link) < 0) return 1;
        puts("0");
        fflush(stdout);
        serve(link, map);
        return 0;
    }
    modbus_t *link = modbus_new_tcp("127.0.0.1", 0);
    int listener = modbus_tcp_listen(link, 1);
    struct sockaddr_in address;
    socklen_t size = sizeof address;
    if (listener < 0 || getsockname(listener, (struct sockaddr *)&address, &size) < 0) return 1;
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    while (modbus_tcp_accept(link, &listener) >= 0) {
        serve(link, map);
        modbus_close(link);
    }
    return 1;
}
