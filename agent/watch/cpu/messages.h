/* Takes in what the program's threads have sent. Context: watcher. */
#pragma once

void sw_messages_collect(void);
