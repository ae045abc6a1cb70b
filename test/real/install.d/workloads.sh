debian make gcc libc6-dev sqlite3
