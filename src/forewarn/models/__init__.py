"""Models of healthy behaviour, a file each."""
