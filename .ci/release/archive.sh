#!/bin/bash
# Uses the release archive from a folder that it has never seen. Give an archive to check that one.
source .ci/release/common.sh

archive=${1:-$(cargo xtask dist --debug)}
prefix="$scratch/any where"
mkdir "$prefix"
tar -x --strip-components=1 -C "$prefix" -f "$archive"

check_opensm "$prefix/bin/madstack"
# As installing under /usr/local would, this links each library to its soname.
/sbin/ldconfig -n "$prefix/lib"
[[ -z $(find "$prefix" -name 'libibumad*') ]] || fail "this would replace the system's libibumad"

flags=$(PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig pkg-config --cflags --libs madstack)
cd "$prefix/share/doc/madstack/example"
eval "cc -Wall -Werror main.c posix.c $flags -o port"
timeout 300 ./port

page=$(MANWIDTH=120 MANPATH=$prefix/share/man man madstack-run)
[[ $page == *--in-process* ]] || fail "madstack-run(1) does not list its options"

source "$prefix/share/bash-completion/completions/madstack"
COMP_WORDS=(madstack disc) COMP_CWORD=1
_madstack madstack disc madstack
[[ ${COMPREPLY[*]} == discover ]] || fail "bash completes 'disc' as '${COMPREPLY[*]}'"

for file in LICENSE-APACHE LICENSE-MIT DEPENDENCIES; do
    [[ -s $prefix/share/doc/madstack/$file ]] || fail "the archive lacks $file"
done
