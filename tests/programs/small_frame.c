/* One of two libraries that are loaded in turn, with frames of different sizes at much the same address.
 * build: shared
 * flags: -fomit-frame-pointer
 */
void small_frame(void (*inner)(void))
{
    volatile char room[200];
    room[0] = 1;
    inner();
    room[1] = room[0];
}
