debian postgresql mariadb-server mariadb-client gh curl wget openssh-client openssh-server awscli python3-pip
[ -x "$PLANGUARD_TOOLS/remote/bin/docker" ] ||
  micromamba create -y -q -p "$PLANGUARD_TOOLS/remote" -c conda-forge glab kubernetes-client docker-cli
