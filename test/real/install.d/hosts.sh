debian golang-go musl-tools default-jdk-headless openssl openssh-client postgresql
# Unpacked, not installed: they would change how this machine looks up names.
if [ ! -x "$PLANGUARD_TOOLS/resolvers/usr/sbin/nscd" ]; then
  mkdir -p "$PLANGUARD_TOOLS/resolvers"
  cd "$PLANGUARD_TOOLS/resolvers"
  apt-get download -qq nscd libnss-resolve
  for package in *.deb; do dpkg-deb -x "$package" .; done
fi
