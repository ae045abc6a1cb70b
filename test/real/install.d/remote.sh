debian gnupg postgresql mariadb-server mariadb-client gh curl wget openssh-client openssh-server awscli python3-pip
[ -x "$PLANGUARD_TOOLS/remote/bin/docker" ] ||
  micromamba create -y -q -p "$PLANGUARD_TOOLS/remote" -c conda-forge glab kubernetes-client docker-cli
# Its models are newer than those of Debian's awscli.
[ -d "$PLANGUARD_TOOLS/botocore/botocore" ] ||
  micromamba create -y -q -p "$PLANGUARD_TOOLS/botocore" -c conda-forge --no-deps botocore=1.43.107
debian azure-cli
[ -x "$PLANGUARD_TOOLS/clients/bin/helm" ] ||
  micromamba create -y -q -p "$PLANGUARD_TOOLS/clients" -c conda-forge kubernetes-helm redis-server docker-buildx
