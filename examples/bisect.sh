#!/bin/sh
# Judges the checked-out commit for `git bisect run`.
#
#   git bisect run /outside/the/tree/bisect.sh BUILD GOOD_SERVER THIS_SERVER [FLAGS OF ab]
#
# BUILD builds the commit. GOOD_SERVER starts a build of the good commit that BUILD
# leaves alone, and THIS_SERVER starts what BUILD made; both take {port}.

# To bisect, 0 is good, 125 is skip, any other up to 127 is bad, and the rest abort.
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

# A missing program or a mistyped flag would otherwise be met anew after every build.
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
  2 | 3) exit $skip ;; # a server that does not start, or noise: neither says slower
  *) exit $abort ;;
esac
