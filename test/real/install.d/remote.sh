debian postgresql mariadb-server mariadb-client gh curl wget openssh-client openssh-server
