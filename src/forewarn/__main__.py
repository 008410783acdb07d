"""`python -m forewarn`."""

from forewarn.cli.app import main

if __name__ == "__main__":
    main()
