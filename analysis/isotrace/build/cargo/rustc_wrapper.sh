#!/bin/sh
# Stands between cargo and rustc. Debug information is added here, because through the profile it
# would reach build scripts, which then compile their C code otherwise.
case " $* " in
*" --print=native-static-libs "*) # the checked package
    printf '%s\0' "$@" >"$ISOTRACE_PRODUCT.command"
    set -- "$@" --emit "link=$ISOTRACE_PRODUCT"
    ;;
esac
case " $* " in
*debuginfo=2\ * | *debuginfo=full\ * | *" -g "*) ;;
*) set -- "$@" -Cdebuginfo=1 ;;
esac
exec ${ISOTRACE_USERS_WRAPPER:+"$ISOTRACE_USERS_WRAPPER"} "$@" -Csplit-debuginfo=off
