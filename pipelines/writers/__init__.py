"""Result rows to files and to the terminal."""
