# Build tools and frameworks, for the tests of what a project's tools need in each mode.
debian default-jdk-headless maven libmaven-compiler-plugin-java libmaven-resources-plugin-java junit5 golang-go cargo cmake \
  make gcc python3-flask python3-venv python3-poetry pre-commit sccache watchman
# Debian's Gradle is too old to stand for today's. This one runs on Debian's JDK.
[ -e "$PLANGUARD_TOOLS/gradle/bin/gradle" ] ||
  micromamba create -y -q -p "$PLANGUARD_TOOLS/gradle" --override-channels -c conda-forge --no-deps gradle=9
[ -d "$PLANGUARD_TOOLS/dotnet/lib/dotnet" ] ||
  micromamba create -y -q -p "$PLANGUARD_TOOLS/dotnet" --override-channels -c conda-forge dotnet-sdk=10

web="$PLANGUARD_TOOLS/web"
packages=(next@16 react@19 react-dom@19 vite@8 playwright-core@1 @playwright/test@1 husky@9 yarn@1 bun@1 turbo@2 nx@24)
if [ "$(cat "$web/installed" 2>/dev/null)" != "${packages[*]}" ]; then
  umask 022
  mkdir -p "$web"
  npm install --prefix "$web" --no-audit --no-fund --ignore-scripts --loglevel=error "${packages[@]}"
  (cd "$web/node_modules/bun" && node install.js)
  echo "${packages[*]}" >"$web/installed"
fi
