#!/bin/bash
# FFmpeg encoding generated video as H.264.
# programs: ffmpeg
# cores: 1
# shellcheck source=tests/census/lib.bash
source "$(dirname "$0")/lib.bash"
watched ffmpeg -v error -re -f lavfi -i "testsrc2=d=$BUSY:s=640x480" -c:v libx264 -threads 4 -f md5 -
