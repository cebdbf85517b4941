/* The terminal, through curses. Context: tool. */
#pragma once
#include "injector/top/canvas.h"

/* Other keys are their characters. */
enum sw_screen_key {
    SW_KEY_NONE = -1,
    SW_KEY_ESCAPE = 27,
    SW_KEY_UP = 0x1000,
    SW_KEY_DOWN,
    SW_KEY_PAGE_UP,
    SW_KEY_PAGE_DOWN,
    SW_KEY_HOME,
    SW_KEY_END,
};

/* False, having written nothing, if TERM is unknown or cannot move its cursor. */
bool sw_screen_open(void);
/* Leaves the terminal as it was found. */
void sw_screen_close(void);

/* A blank canvas of the window's present size. Free it. */
struct sw_canvas sw_screen_canvas(bool unicode);
void sw_screen_show(const struct sw_canvas *canvas);

/* Does not wait. */
int sw_screen_key(void);
