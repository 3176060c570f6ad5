#!/bin/bash
# Uses the release archive from a folder that it has never seen. Give an archive to check that one.
source .ci/release/common.sh

archive=${1:-$(cargo xtask dist --debug)}
kernel=$(cargo metadata --format-version 1 --manifest-path targets/firmware/Cargo.toml |
    jq -r '.packages[] | select(.name == "freertos-next") | .manifest_path')
kernel=${kernel%/*}/FreeRTOS-Kernel
prefix="$scratch/any where"
doc=$prefix/share/doc/madstack
mkdir "$prefix"
tar -x --strip-components=1 -C "$prefix" -f "$archive"

check_opensm "$prefix/bin/madstack"
# As installing under /usr/local would, this links each library to its soname.
/sbin/ldconfig -n "$prefix/lib"
[[ -z $(find "$prefix" -name 'libibumad*') ]] || fail "this would replace the system's libibumad"

# The other suites run the driver's library on the QNX model, and this one on Linux itself.
driver=(-Wall -Werror -I "$prefix/include" "$prefix/share/madstack/exports.c")
driver+=("$prefix/lib/libmadstack-driver.a" -pthread -lm)
cc tests/interop/c/driver.c "${driver[@]}" -o "$scratch/driver"
timeout 300 "$scratch/driver"
cc -shared -fPIC "$doc"/examples/ibsim/*.c "${driver[@]}" -o "$scratch/driver.so" \
    -Wl,--no-undefined,--version-script="$prefix/share/madstack/exports.map"

flags=$(PKG_CONFIG_LIBDIR=$prefix/lib/pkgconfig pkg-config --cflags --libs madstack)
cd "$doc/examples/port"
eval "cc -Wall -Werror main.c posix.c $flags -o port"
timeout 300 ./port

# The manual's commands for the box. The kernel is the one that the firmware uses.
box=$doc/examples/box
cmake --log-level=WARNING -S "$box" -B "$scratch/host" -DCMAKE_PREFIX_PATH="$prefix"
cmake --build "$scratch/host"
ctest --test-dir "$scratch/host" --no-tests=error
cmake --log-level=WARNING -S "$box" -B "$scratch/board" --toolchain cortex-m4.cmake \
    -DFREERTOS_KERNEL="$kernel" -Dmadstack_DIR="$prefix/lib/madstack/cortex-m4f-freertos"
cmake --build "$scratch/board"

page=$(MANWIDTH=120 MANPATH=$prefix/share/man man madstack-run)
[[ $page == *--in-process* ]] || fail "madstack-run(1) does not list its options"

source "$prefix/share/bash-completion/completions/madstack"
COMP_WORDS=(madstack disc) COMP_CWORD=1
_madstack madstack disc madstack
[[ ${COMPREPLY[*]} == discover ]] || fail "bash completes 'disc' as '${COMPREPLY[*]}'"

for file in LICENSE-APACHE LICENSE-MIT third-party/rust-std.html; do
    [[ -s $doc/$file ]] || fail "the archive lacks $file"
done

# A binary names the source folder of each crate in which it can panic, so those need texts too.
linked=$(cat "$prefix"/bin/* "$prefix"/lib/madstack/*.so "$prefix"/lib/*.a |
    LC_ALL=C grep -aoP '/registry/src/[^/]+/\K[\w-]+-\d+\.\d+\.\d+[\w.+-]*(?=/)' | sort -u)
[[ $linked == *clap_builder-* ]] || fail "cannot tell which crates are linked: $linked"
for crate in $linked; do
    grep -qxF "Used by $crate" "$doc"/third-party/*.txt || fail "the archive lacks the licence of $crate"
done
for text in 'Permission is hereby granted' 'Mozilla Public License Version 2.0'; do
    grep -q "$text" "$doc/third-party/madstack.txt" || fail "the archive lacks a licence's text: $text"
done
