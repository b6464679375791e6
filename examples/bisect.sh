#!/bin/sh
# Judges the checked-out commit for `git bisect run`.
#
#   git bisect run /outside/the/tree/bisect.sh BUILD GOOD_SERVER THIS_SERVER [FLAGS OF ab]
#
# BUILD        builds the checked-out commit.
# GOOD_SERVER  starts a build of the good commit, which BUILD must not overwrite.
# THIS_SERVER  starts what BUILD made.
# In both server commands, {port} stands for a free port.

# git bisect reads exit 0 as good, 125 as skip, and any other up to 127 as bad. Higher codes abort it.
skip=125
abort=255

# The default is not "screen", which is GNU screen on most machines.
screen=${SCREEN_BIN:-llm-screen}

if [ $# -lt 3 ]; then
  echo "usage: $0 BUILD GOOD_SERVER THIS_SERVER [FLAGS OF ab]" >&2
  exit $abort
fi
build=$1 good=$2 this=$3
shift 3

# Catch a missing program or a mistyped flag now, or it would skip every commit after a full build.
if ! "$screen" ab "$@" --help >/dev/null; then
  echo "$0: cannot run '$screen ab' with these flags; SCREEN_BIN names the program" >&2
  exit $abort
fi

sh -c "$build"
case $? in
  0) ;;
  130) exit $abort ;; # interrupted
  *) exit $skip ;;
esac

"$screen" ab --label "bisect-$(git rev-parse --short HEAD)" "$@" \
  --a-cmd "$good" --b-cmd "$this" --allow-inconclusive=false
case $? in
  0) exit 0 ;;
  1) exit 1 ;;
  2 | 3) exit $skip ;; # a failed start or a noisy result does not show that the commit is slower
  *) exit $abort ;;
esac
