# Debian's own kernel, and an initramfs that mounts the folders that the test shares with it.
[ "$(uname -m)" = x86_64 ] || exit 0
debian qemu-system-x86 busybox-static cpio kmod
out="$PLANGUARD_TOOLS/old-kernel"
[ ! -e "$out/initramfs.cpio" ] || exit 0
rm -rf "$out"
mkdir -p "$out/root/modules"
cd "$out"

image() { apt-cache depends linux-image-amd64 2>/dev/null | awk '/Depends: linux-image-6\.1\./ { print $2; exit }'; }
[ -n "$(image)" ] || apt-get update -qq
[ -n "$(image)" ] || { echo "The old-kernel test needs Debian 12's package lists." >&2; exit 1; }
apt-get download -qq "$(image)" 2>/dev/null
dpkg-deb -x ./*.deb package
version=$(basename package/lib/modules/*)
/sbin/depmod -b package "$version"
/sbin/modprobe -d package -S "$version" --show-depends -a virtio_pci 9pnet_virtio 9p |
  awk '$1 == "insmod" && !seen[$2]++ { printf "%s root/modules/%02d.ko\n", $2, ++n }' | xargs -n2 cp
mv package/boot/vmlinuz-* vmlinuz
cp /bin/busybox root/

cat > root/init <<'INIT'
#!/busybox sh
for module in /modules/*.ko; do /busybox insmod "$module"; done
share() { /busybox mkdir -p "$2" && /busybox mount -t 9p -o ro,trans=virtio,cache=loose,msize=524288 "$1" "$2"; }
/busybox mkdir -p /proc /dev /sys /tmp /var/tmp
/busybox mount -t proc proc /proc
/busybox mount -t sysfs sys /sys
/busybox mount -t devtmpfs dev /dev
/busybox mkdir -p /dev/pts /dev/shm
/busybox mount -t devpts -o ptmxmode=666 pts /dev/pts
for folder in /tmp /var/tmp /dev/shm; do /busybox mount -t tmpfs tmp $folder; done
/busybox ln -s /proc/self/fd /dev/fd
n=0; for stream in stdin stdout stderr; do /busybox ln -s /proc/self/fd/$n /dev/$stream; n=$((n + 1)); done
for folder in bin sbin lib lib64; do /busybox ln -s usr/$folder /$folder; done
share usr /usr
share alternatives /etc/alternatives
share project /project
share node /node
share job /job
/busybox cp /job/passwd /job/hosts /etc
/busybox chmod 755 /
/busybox ip link set lo up
echo 1 > /proc/sys/kernel/yama/ptrace_scope
/bin/bash /job/run.sh
/busybox poweroff -f
INIT
chmod +x root/init
(cd root && find . | cpio --quiet -o -H newc) > initramfs.partial
mv initramfs.partial initramfs.cpio
rm -rf package root ./*.deb
