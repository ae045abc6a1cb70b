# For the install steps of emulated machines. Makes vmlinuz and initramfs.cpio in the current folder, from a Debian
# kernel that is unpacked in $1 and the static busybox $2. The machine mounts what virtual-machine.js shares with it.
make_initramfs() {
  local package=$1 busybox=$2 version
  mkdir -p initramfs/modules
  version=$(basename "$package"/lib/modules/*)
  /sbin/depmod -b "$package" "$version"
  /sbin/modprobe -d "$package" -S "$version" --show-depends -a virtio_pci 9pnet_virtio 9p |
    awk '$1 == "insmod" && !seen[$2]++ { printf "%s initramfs/modules/%02d.ko\n", $2, ++n }' | xargs -n2 cp
  mv "$package"/boot/vmlinuz-* vmlinuz
  cp "$busybox" initramfs/busybox

  cat > initramfs/init <<'INIT'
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
  chmod +x initramfs/init
  (cd initramfs && find . | cpio --quiet -o -H newc) > initramfs.partial
  mv initramfs.partial initramfs.cpio
  rm -rf initramfs
}
