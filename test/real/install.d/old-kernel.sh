# Debian's own kernel, and an initramfs that mounts the folders that the test shares with it.
[ "$(uname -m)" = x86_64 ] || exit 0
source support/initramfs.sh
debian qemu-system-x86 busybox-static cpio kmod
out="$PLANGUARD_TOOLS/old-kernel"
[ ! -e "$out/initramfs.cpio" ] || exit 0
rm -rf "$out"
mkdir -p "$out"
cd "$out"

image() { apt-cache depends linux-image-amd64 2>/dev/null | awk '/Depends: linux-image-6\.1\./ { print $2; exit }'; }
[ -n "$(image)" ] || apt-get update -qq
[ -n "$(image)" ] || { echo "The old-kernel test needs Debian 12's package lists." >&2; exit 1; }
apt-get download -qq "$(image)" 2>/dev/null
dpkg-deb -x ./*.deb package
make_initramfs package /bin/busybox
rm -rf package ./*.deb
