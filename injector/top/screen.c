#include "injector/top/screen.h"

#include <curses.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <term.h>
#include <unistd.h>

#define ESCAPE_DELAY_MS 50
#define NO_COLOUR (-1)
#define CONTROL_L 12

static const struct {
    attr_t with_colour, without;
    short colour;
} looks[SW_STYLE_COUNT] = {
    [SW_STYLE_PLAIN] = {A_NORMAL, A_NORMAL, NO_COLOUR},
    [SW_STYLE_FAINT] = {A_DIM, A_DIM, NO_COLOUR},
    [SW_STYLE_STRONG] = {A_BOLD, A_BOLD, NO_COLOUR},
    [SW_STYLE_HEADING] = {A_BOLD, A_BOLD, COLOR_CYAN},
    [SW_STYLE_CHOSEN] = {A_REVERSE, A_REVERSE, NO_COLOUR},
    [SW_STYLE_CHART] = {A_NORMAL, A_NORMAL, COLOR_CYAN},
    [SW_STYLE_GOOD] = {A_NORMAL, A_NORMAL, COLOR_GREEN},
    [SW_STYLE_WARNING] = {A_NORMAL, A_BOLD, COLOR_YELLOW},
    [SW_STYLE_ALARM] = {A_BOLD, A_BOLD, COLOR_RED},
};

static SCREEN *screen;
static bool coloured;

static bool can_move_cursor(void)
{
    int error;
    if (setupterm(NULL, STDOUT_FILENO, &error) != OK)
        return false;
    bool can = cursor_address != NULL;
    del_curterm(cur_term);
    return can;
}

bool sw_screen_open(void)
{
    if (!can_move_cursor() || !(screen = newterm(NULL, stdout, stdin)))
        return false;
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    const char *no_colour = getenv("NO_COLOR");
    coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK;
    short background = coloured && use_default_colors() == OK ? NO_COLOUR : COLOR_BLACK;
    for (short style = 0; coloured && style < SW_STYLE_COUNT; style++)
        if (looks[style].colour != NO_COLOUR)
            init_pair(style, looks[style].colour, background);
    return true;
}

void sw_screen_close(void)
{
    endwin();
    delscreen(screen);
}

struct sw_canvas sw_screen_canvas(bool unicode)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col &&
        is_term_resized(size.ws_row, size.ws_col)) {
        resize_term(size.ws_row, size.ws_col);
        clearok(curscr, TRUE);
    }
    return sw_canvas_new(getmaxx(stdscr), getmaxy(stdscr), unicode);
}

void sw_screen_show(const struct sw_canvas *canvas)
{
    erase();
    const struct sw_cell *cell = canvas->cells;
    for (int row = 0; row < canvas->height; row++)
        for (int column = 0; column < canvas->width; column++, cell++) {
            if (!cell->character || (cell->character == ' ' && cell->style == SW_STYLE_PLAIN))
                continue;
            bool has_pair = coloured && looks[cell->style].colour != NO_COLOUR;
            cchar_t glyph;
            setcchar(&glyph, (wchar_t[]){cell->character, 0},
                     coloured ? looks[cell->style].with_colour : looks[cell->style].without,
                     (short)(has_pair ? cell->style : 0), NULL);
            mvadd_wch(row, column, &glyph);
        }
    refresh();
}

int sw_screen_key(void)
{
    static const int translations[][2] = {
        {ERR, SW_KEY_NONE},
        {KEY_UP, SW_KEY_UP},
        {KEY_DOWN, SW_KEY_DOWN},
        {KEY_PPAGE, SW_KEY_PAGE_UP},
        {KEY_NPAGE, SW_KEY_PAGE_DOWN},
        {KEY_HOME, SW_KEY_HOME},
        {KEY_END, SW_KEY_END},
        {KEY_ENTER, '\n'},
        {KEY_F(1), '?'},
    };
    int key = getch();
    if (key == CONTROL_L)
        clearok(curscr, TRUE);
    for (size_t i = 0; i < sizeof translations / sizeof *translations; i++)
        if (translations[i][0] == key)
            return translations[i][1];
    return key;
}
