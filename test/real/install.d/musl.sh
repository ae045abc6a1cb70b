# A root folder like Alpine's: musl, BusyBox and no glibc. Debian and npm have no Node built for musl, so this one is
# made to load on it.
[ "$(uname -m)" = x86_64 ] || exit 0
debian musl-tools busybox-static patchelf
out="$PLANGUARD_TOOLS/musl"
[ ! -x "$out/usr/bin/node" ] || exit 0
rm -rf "$out"
mkdir -p "$out"/{bin,lib,usr/bin,etc,proc,dev,tmp,var/tmp}
cp -L /lib/ld-musl-x86_64.so.1 /usr/lib/x86_64-linux-gnu/{libstdc++.so.6,libgcc_s.so.1} "$out/lib"
musl-gcc -shared -fPIC -o "$out/lib/libglibc-names.so" support/glibc-names.c
cp /bin/busybox "$out/bin"
for name in $(busybox --list); do [ -e "$out/bin/$name" ] || ln -s busybox "$out/bin/$name"; done
ln -s /bin/busybox "$out/usr/bin/env"
ln -s ld-musl-x86_64.so.1 "$out/lib/ld-linux-x86-64.so.2"
cp "$(node -p process.execPath)" "$out/node"
patchelf --add-needed libglibc-names.so "$out/lib/libstdc++.so.6"
patchelf --set-interpreter /lib/ld-musl-x86_64.so.1 "$out/node"
chmod -R a+rX "$out"
mv "$out/node" "$out/usr/bin/node"
