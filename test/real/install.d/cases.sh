debian sqlite3 jq ripgrep file binutils zip patch perl python3 zsh util-linux iproute2
