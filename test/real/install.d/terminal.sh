# The programs whose screens and completions the terminal tests check.
debian vim less tmux zsh fish
